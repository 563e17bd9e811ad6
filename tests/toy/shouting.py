"""A whole signal, which says whether a text is in capitals. It is the smallest example of one."""

from pathlib import Path

import numpy as np
from shouting_pb2 import DESCRIPTOR, ScoreResponse

from fourtell.core import DecisionRecord, NoDecisionLog, stamp
from fourtell.decisions.log import SqlDecisionLog, as_items
from fourtell.serving.servicer import Servicer
from fourtell.signal import Prediction, Rescoring, Signal

CLASSES = ["calm", "shouting"]


class ShoutingCore:
    def __init__(self, model, decision_log):
        self.model, self._decision_log = model, decision_log

    @staticmethod
    def cost(request):
        return 1 / 256

    def score(self, items):
        counts = [[sum(map(case, item.request.text)) for case in (str.islower, str.isupper)] for item in items]
        probabilities = self.model.probability_of("shouting", {"letters": np.array(counts)})
        records = [
            DecisionRecord(
                item.caller,
                item.request,
                ScoreResponse(**stamp(self.model, item.caller), shouting_probability=probability),
            )
            for item, probability in zip(items, probabilities, strict=True)
        ]
        self._decision_log.record(self.model, records)
        return [record.response for record in records]


class ShoutingRescoring(Rescoring):
    def rescorer(self, model):
        return lambda decisions: ShoutingCore(model, NoDecisionLog()).score(as_items(decisions))

    def prediction(self, response):
        return Prediction.binary(CLASSES, response.shouting_probability > 0.5, response.shouting_probability)

    def drift_values(self, decisions):
        return [{"score": decision.response.shouting_probability} for decision in decisions]


class ShoutingSignal(Signal):
    name = "shouting"
    service = DESCRIPTOR.services_by_name["ShoutingService"]
    port = 50055
    classes = CLASSES
    features_versions = (1,)
    starter = Path(__file__).with_name("starter")

    def core(self, context, model):
        return ShoutingCore(model, SqlDecisionLog(context.database))

    def servicer(self, context):
        return Servicer(context, ShoutingCore.cost)

    def rescoring(self, context):
        return ShoutingRescoring()
