"""The checks that a candidate must pass to be promoted without force."""

from fourtell.core import DEFAULT_NAMESPACE, DEMO_NAMESPACE
from fourtell.db.keys import Keys
from fourtell.errors import Conflict
from fourtell.registry.cache import BundleCache
from fourtell.registry.comparison import Comparison
from fourtell.registry.v1.registry_pb2 import FINDING_WORSE, PromoteModelResponse
from fourtell.signal import SignalContext

_FORCE = "Force it to promote it anyway"


def check_candidate(context: SignalContext, bundles: BundleCache, active: str, candidate: str) -> PromoteModelResponse:
    """Only the default namespace's labels count, but the model will answer every namespace's traffic."""
    comparison = Comparison(context, bundles, active, candidate)
    report = comparison.report(DEFAULT_NAMESPACE)
    if report.finding == FINDING_WORSE:
        figures = [f"Its {each.name} is {each.candidate:.3f} against {each.active:.3f}." for each in report.measures]
        verdict = f"model {candidate} is measurably worse than {active}."
        raise Conflict(" ".join([verdict, *figures, *report.notes, _FORCE]))
    shares = {DEFAULT_NAMESPACE: list(report.shares)}
    for namespace in sorted(Keys(context.database).namespaces() - {DEFAULT_NAMESPACE, DEMO_NAMESPACE}):
        shares[namespace] = comparison.traffic_shares(namespace)
    for namespace, found in shares.items():
        if sharp := [f"{each.result} from {each.active:.1%} to {each.candidate:.1%}" for each in found if each.sharp]:
            change = f"would sharply change the latest traffic in `{namespace}`: {', '.join(sharp)}"
            raise Conflict(f"model {candidate} {change}. {_FORCE}")
    notes = list(report.notes) if any(shares.values()) else ["There was no stored traffic to try it on."]
    return PromoteModelResponse(finding=report.finding, notes=notes)
