"""The methods that `fourtell train` and `reproduce` know. Each imports its libraries only when it is used."""

from fourtell.signal import Method, Trainer


def _xgboost() -> Trainer:
    from fourtell_ponzi.training import xgboost

    return Trainer(xgboost.train, xgboost.Options, xgboost.SEARCH)


def _xgboost_gru() -> Trainer:
    from fourtell_ponzi.papers import xgboost_gru

    return Trainer(xgboost_gru.train, xgboost_gru.Options, reproduce=xgboost_gru.reproduce)


METHODS = (
    Method("xgboost", _xgboost),
    Method("xgboost-gru", _xgboost_gru, published=True),
)
