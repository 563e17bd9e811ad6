"""A Ponzi label is about code, so one analyst's verdict covers every exact clone."""

from fourtell.decisions.log import Decision
from fourtell.ponzi.v1.ponzi_pb2 import VERDICT_PONZI, ScoreResponse
from fourtell.signal import Labelling


class PonziLabelling(Labelling):
    def subject_of(self, decision: Decision) -> str:
        return decision.response.code_hash

    def needs_review(self, response: ScoreResponse) -> bool:
        return response.verdict == VERDICT_PONZI
