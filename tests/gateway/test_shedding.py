from contextlib import ExitStack

import pytest

from fourtell.errors import Overloaded
from fourtell_gateway.shedding import Shedder


def test_a_crowd_is_shed_only_while_its_calls_are_slow_and_only_for_its_own_key():
    shedder = Shedder()

    def call(key, seconds):
        with shedder.admitting(key, seconds):
            pass

    with ExitStack() as few:
        few.enter_context(shedder.admitting("flood", 3600))
        with ExitStack() as crowd:
            for _ in range(1000):
                crowd.enter_context(shedder.admitting("flood", 3600))
            # With no time allowed, any call is slow.
            call("flood", 0)
            with pytest.raises(Overloaded):
                call("flood", 3600)
            call("bystander", 3600)
        call("flood", 0)
        call("flood", 0)
    assert not shedder.is_crowded("flood")
