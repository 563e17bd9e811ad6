"""When an analyst's verdict on some code also holds for a near copy of it."""

from fourtell_ponzi.profile import Profile
from fourtell_ponzi.sketches import NEAR_COPY, similarity


def takes_money(profile: Profile) -> bool:
    return bool(profile.behaviour and (profile.behaviour.terms or profile.behaviour.gap))


def verdict_carries_over(judged: Profile, other: Profile, *, is_ponzi: bool) -> bool:
    """Whether a verdict on `judged` holds for `other`.

    Thousands of unrelated tokens share their opcodes, so only code that takes money counts. A few instructions or one
    constant can turn an honest contract into a scheme, so code is cleared only if it also behaves the same.
    """
    if similarity(judged.sketch, other.sketch) < NEAR_COPY or not takes_money(other):
        return False
    return is_ponzi or _pattern_and_terms(judged) == _pattern_and_terms(other)


def _pattern_and_terms(profile: Profile) -> tuple[object, ...]:
    behaviour, terms = profile.behaviour, profile.behaviour and profile.behaviour.terms
    return behaviour and behaviour.pattern, terms and (terms.daily_return, terms.referral_levels)
