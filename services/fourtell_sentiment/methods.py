"""The methods that `fourtell train` and `reproduce` know. Each imports its libraries only when it is used."""

from fourtell.signal import Method, Trainer


def _transformer() -> Trainer:
    from fourtell.offline.text.finetune import SEARCH, FinetuneOptions
    from fourtell_sentiment.training import transformer

    return Trainer(transformer.train, FinetuneOptions, SEARCH)


def _cnn_bilstm() -> Trainer:
    from fourtell_sentiment.papers.cnn_bilstm import pipeline, reproduction

    return Trainer(pipeline.train, pipeline.Options, pipeline.SEARCH, reproduction.reproduce)


METHODS = (
    Method("transformer", _transformer),
    Method("cnn-bilstm", _cnn_bilstm, published=True),
)
