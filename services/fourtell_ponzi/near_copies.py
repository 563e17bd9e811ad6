"""When one contract is a near copy of another, so that an analyst's verdict on either holds for both."""

import numpy as np

from fourtell_ponzi.profile import Profile

NEAR_COPY = 0.8


def similarity(one: np.ndarray, other: np.ndarray) -> float:
    """Of two sketches: an estimate of the Jaccard index of their codes' opcode 5-grams."""
    return float((one == other).mean())


def bands_of(sketch: np.ndarray) -> list[int]:
    """Sixteen numbers, each from four places of the sketch. Near copies almost surely share one."""
    return [band ^ place for place, band in enumerate(sketch.astype("<u2").view("<i8").tolist())]


def takes_money(profile: Profile) -> bool:
    return bool(profile.behaviour and (profile.behaviour.terms or profile.behaviour.gap))


def verdict_carries_over(judged: Profile, other: Profile, *, is_ponzi: bool) -> bool:
    """Whether a verdict on `judged` holds for `other`.

    Thousands of unrelated tokens share their opcodes, so only code that takes money counts. A few instructions or one
    constant can turn an honest contract into a scheme, so code is cleared only if it also behaves the same.
    """
    if similarity(judged.sketch, other.sketch) < NEAR_COPY or not takes_money(other):
        return False
    return is_ponzi or _conduct(judged) == _conduct(other)


def _conduct(profile: Profile) -> tuple[object, ...]:
    behaviour, terms = profile.behaviour, profile.behaviour and profile.behaviour.terms
    return behaviour and behaviour.pattern, terms and (terms.daily_return, terms.referral_levels)
