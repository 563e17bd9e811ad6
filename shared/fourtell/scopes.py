"""What a key may do."""

from collections.abc import Collection, Iterable

from fourtell.contract import DOMAINS
from fourtell.errors import Forbidden, InvalidInput

ADMIN, LABEL, READ = "admin", "label", "read"
_SCORE_ANY = tuple(f"score:{domain}" for domain in DOMAINS)
DEFAULT_SCOPES = frozenset([*_SCORE_ANY, LABEL, READ])

_READING = (
    *("GetDecision", "GetFeatures", "GetPolicy", "GetQuality", "Replay", "ListReviews"),
    *("GetIndex", "ListTickers", "GetWatchlist", "GetAdaptation"),
)
# A call that is not listed needs an admin key. An empty scope is any key's.
_NEEDED = {
    **dict.fromkeys(("Score", "ScoreBatch", "ScoreStream", "Record", "Ingest", "GetFeed"), "score:{domain}"),
    **dict.fromkeys(_READING, READ),
    "Label": LABEL,
    "GetKey": "",
}


def parse_scopes(written: Iterable[str]) -> frozenset[str]:
    scopes = {scope for each in written for scope in (_SCORE_ANY if each == "score" else [each])}
    if unknown := scopes - DEFAULT_SCOPES - {ADMIN}:
        raise InvalidInput(
            f"{min(unknown)} is not a scope; they are score, {', '.join(sorted(DEFAULT_SCOPES))} and admin"
        )
    return frozenset(scopes)


def scope_for(domain: str, method: str) -> str:
    return _NEEDED.get(method, ADMIN).format(domain=domain)


def require(scope: str, held: Collection[str]) -> None:
    # Sentiment asks sarcasm under its caller's key.
    if scope and not (scope in held or ADMIN in held or (scope == "score:sarcasm" and "score:sentiment" in held)):
        raise Forbidden(
            f"this call needs a key with the scope `{scope}`; `fourtell keys create NAME --scope {scope}` makes one"
        )
