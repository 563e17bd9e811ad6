"""Compares two replies, as JSON, field by field."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Difference:
    # Such as `reasons[0].text`.
    path: str
    # None unless both values are floats.
    size: float | None

    @property
    def field(self) -> str:
        """The reply's own field that it is in."""
        return re.split(r"[.\[]", self.path)[0]


def differences_between(then: Any, now: Any, tolerance: float, path: str = "") -> Iterator[Difference]:
    if isinstance(then, dict) and isinstance(now, dict):
        for name in sorted(then.keys() | now.keys()):
            yield from differences_between(then.get(name), now.get(name), tolerance, f"{path}.{name}".lstrip("."))
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for position, (first, second) in enumerate(zip(then, now, strict=True)):
            yield from differences_between(first, second, tolerance, f"{path}[{position}]")
    elif isinstance(then, float) and isinstance(now, float):
        if abs(then - now) > tolerance:
            yield Difference(path, abs(then - now))
    elif then != now:
        yield Difference(path, None)
