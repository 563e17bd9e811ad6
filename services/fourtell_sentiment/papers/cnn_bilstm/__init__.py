"""CNN-BiLSTM with attention (Mawere, Rajalakshmi, Kuthadi and Dinakenyane, IJAAS 15(1), 2026,
doi 10.11591/ijaas.v15.i1.pp416-426).

Where the paper is silent: the output layers are unfrozen first, then the convolutions and the BiLSTM, then the
word vectors; the volatility head predicts the next day's value of the operator's series; urgency is whether a
text has a word such as "breaking" or "plunge", or an exclamation mark; the Hoeffding tree reads the network's
probabilities, and the two are averaged. A word that training never saw is unknown, to FastText too.
"""
