"""The methods that `fourtell train` and `reproduce` know. Each imports its libraries only when it is used."""

from fourtell.signal import Method, Trainer


def _transformer() -> Trainer:
    from fourtell.offline.text.finetune import SEARCH
    from fourtell_sarcasm.training import transformer

    return Trainer(transformer.train, transformer.Options, SEARCH)


def _cu_gwo_ensemble() -> Trainer:
    from fourtell_sarcasm.papers.cu_gwo_ensemble import pipeline, reproduction

    return Trainer(pipeline.train, pipeline.Options, reproduce=reproduction.reproduce)


METHODS = (
    Method("transformer", _transformer),
    Method("cu-gwo-ensemble", _cu_gwo_ensemble, published=True),
)
