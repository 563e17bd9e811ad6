"""The methods that `fourtell train` and `reproduce` know. Each imports its libraries only when it is used."""

from fourtell.signal import Method, Trainer


def _xgboost() -> Trainer:
    from fourtell_card.training import xgboost

    return Trainer(xgboost.train, xgboost.Options, xgboost.SEARCH)


def _sequence() -> Trainer:
    from fourtell_card.training import sequence

    return Trainer(sequence.train, sequence.Options, sequence.SEARCH)


def _bert_lstm() -> Trainer:
    from fourtell_card.papers import bert_lstm

    return Trainer(bert_lstm.train, bert_lstm.Options, reproduce=bert_lstm.reproduce)


def _deep_ensemble() -> Trainer:
    from fourtell_card.papers import deep_ensemble

    return Trainer(deep_ensemble.train, deep_ensemble.Options, reproduce=deep_ensemble.reproduce)


METHODS = (
    Method("xgboost", _xgboost),
    Method("sequence", _sequence),
    Method("bert-lstm", _bert_lstm, published=True),
    Method("deep-ensemble", _deep_ensemble, published=True),
)
