"""A contract's profile as the evidence in a reply."""

from fourtell.ponzi.v1.ponzi_pb2 import Pattern, ScoreResponse, Terms
from fourtell_ponzi.flow.structure import FINDINGS
from fourtell_ponzi.profile import Profile


def explain(response: ScoreResponse, profile: Profile) -> None:
    """Fills in the evidence, and `inconclusive` if the analysis missed something that matters."""
    evidence, behaviour, structure = response.evidence, profile.behaviour, profile.structure
    if profile.gap:
        response.inconclusive = profile.gap
    if not (behaviour and structure):
        evidence.summary = "A listing without operands cannot be run, so only its opcodes were counted."
        return
    evidence.summary, evidence.storage = behaviour.summary, behaviour.storage
    evidence.pattern = Pattern.Value(f"PATTERN_{behaviour.pattern.name}")
    for payment in behaviour.payments:
        evidence.payments.add(**vars(payment))
    for name, offsets in structure.findings.items():
        evidence.findings.add(code=name.upper(), message=FINDINGS[name], offsets=offsets)
    if behaviour.terms:
        evidence.terms.CopyFrom(Terms(**vars(behaviour.terms)))
