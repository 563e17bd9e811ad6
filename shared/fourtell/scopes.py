"""What a key may do."""

from collections.abc import Collection, Iterable

from fourtell.contract import DOMAINS
from fourtell.errors import Forbidden, InvalidInput

ADMIN, LABEL, READ = "admin", "label", "read"
_SCORE_ANY = tuple(f"score:{domain}" for domain in DOMAINS)
DEFAULT_SCOPES = frozenset([*_SCORE_ANY, LABEL, READ])

_SCORING = ("Score", "ScoreBatch", "ScoreStream", "Record", "Ingest", "GetFeed")
_READING = (
    *("GetDecision", "GetFeatures", "GetPolicy", "GetQuality", "Replay", "ListReviews"),
    *("GetIndex", "ListTickers", "GetWatchlist", "GetAdaptation"),
)


def parse_scopes(written: Iterable[str]) -> frozenset[str]:
    scopes = {scope for each in written for scope in (_SCORE_ANY if each == "score" else [each])}
    if unknown := scopes - DEFAULT_SCOPES - {ADMIN}:
        raise InvalidInput(
            f"{min(unknown)} is not a scope; they are score, {', '.join(sorted(DEFAULT_SCOPES))} and admin"
        )
    return frozenset(scopes)


def scope_for(domain: str, method: str) -> str:
    """A call that is not listed here needs an admin key. An empty scope is any key's."""
    if method == "GetKey":
        return ""
    return (
        f"score:{domain}"
        if method in _SCORING
        else LABEL
        if method == "Label"
        else READ
        if method in _READING
        else ADMIN
    )


def require(scope: str, held: Collection[str]) -> None:
    # Sentiment asks sarcasm under its caller's key.
    if scope and not (scope in held or ADMIN in held or (scope == "score:sarcasm" and "score:sentiment" in held)):
        raise Forbidden(
            f"this call needs a key with the scope `{scope}`; `fourtell keys create NAME --scope {scope}` makes one"
        )
