"""The CU-GWO ensemble (Sahu and Hudnurkar, IAES IJ-AI 14(6), 2025, doi 10.11591/ijai.v14.i6.pp5027-5037).

A text's features are its mean word vector (100 values) and its first 26 word numbers, padded. Four
scores rank them, CU-GWO picks a subset, and a forest, an SVM and a network feed a CNN, whose last layer
CU-GWO then tunes.

Where the paper is silent: "zero" padding goes before the words and "end" padding after them; BERT embeds
each word alone, reduced to 100 principal components; the four scores set where the wolves start; the
subset's fitness is the SVM's cross-validated hinge loss, and the weights' fitness is log loss, both on
training rows; the CNN learns from out-of-fold outputs. Context is not read.
"""
