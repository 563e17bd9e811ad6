"""The scopes of API keys, and the calls that each one allows."""

from collections.abc import Collection, Iterable, Sequence

from fourtell.errors import Forbidden, InvalidInput
from fourtell.signal import Signal, installed_signals

ADMIN, LABEL, READ = "admin", "label", "read"
# In a table of calls, this stands for the signal's own `score:NAME`.
SCORE = "score"
# The calls that every signal has. One that is not listed needs an admin key, and one with no scope takes any key.
_COMMON_CALLS: dict[str, Sequence[str]] = {
    **dict.fromkeys(("Score", "ScoreBatch", "ScoreStream"), (SCORE,)),
    **dict.fromkeys(("GetQuality", "GetEntityFeatures", "Replay", "ListDecisions", "ListReviews"), (READ,)),
    **dict.fromkeys(("FindDecisions", "ListLabelledDecisions", "ClaimReview"), (READ,)),
    **dict.fromkeys(("Label", "WithdrawLabel"), (LABEL,)),
    "GetKey": (),
}


def _score_scopes() -> list[str]:
    return [f"{SCORE}:{name}" for name in installed_signals()]


def default_scopes() -> frozenset[str]:
    return frozenset([*_score_scopes(), LABEL, READ])


def parse_scopes(written: Iterable[str]) -> frozenset[str]:
    """`score` stands for every signal's score scope."""
    declared = {
        scope for signal in installed_signals().values() for each in signal.call_scopes.values() for scope in each
    }
    known = default_scopes() | declared | {SCORE, ADMIN}
    scopes = {scope for each in written for scope in (_score_scopes() if each == SCORE else [each])}
    if unknown := scopes - known:
        raise InvalidInput(f"{min(unknown)} is not a scope; they are {', '.join(sorted(known))}")
    return frozenset(scopes)


def scopes_for(signal: Signal, method: str) -> Sequence[str]:
    """The scopes of which a key needs one, for this call."""
    listed = (_COMMON_CALLS | dict(signal.call_scopes)).get(method, (ADMIN,))
    # A signal that depends on this one calls it under its own caller's key.
    scoring = [signal.name, *(other.name for other in installed_signals().values() if signal.name in other.depends_on)]
    return [
        each for scope in listed for each in ([f"{SCORE}:{name}" for name in scoring] if scope == SCORE else [scope])
    ]


def require(scopes: Sequence[str], held: Collection[str]) -> None:
    if scopes and ADMIN not in held and not any(scope in held for scope in scopes):
        advice = f"`fourtell keys create NAME --scope {scopes[0]}` makes one"
        raise Forbidden(f"this call needs a key with the scope `{scopes[0]}`; {advice}")
