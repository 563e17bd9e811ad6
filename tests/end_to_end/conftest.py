import pytest

from harness.processes import stack
from harness.triton import lend_installation
from tests.support.leaks import assert_nothing_leaked
from tests.support.spans import collecting


@pytest.fixture(scope="package")
def collector():
    with collecting() as running:
        yield running


@pytest.fixture(scope="package")
def in_process(tmp_path_factory, collector):
    """The defaults: SQLite, and ONNX Runtime in each service."""
    with stack(
        tmp_path_factory.mktemp("in-process"),
        FOURTELL_TRACE_URL="https://traces.example/{trace_id}",
        **collector.variables,
    ) as running:
        yield running
        assert_nothing_leaked(running, collector)


@pytest.fixture(scope="package")
def on_triton(tmp_path_factory, collector, postgres):
    """PostgreSQL, and a real Triton server."""
    lend_installation(home := tmp_path_factory.mktemp("on-triton"))
    with stack(home, "--triton", FOURTELL_DATABASE_URL=postgres.new_database(), **collector.variables) as running:
        yield running
        assert_nothing_leaked(running, collector)


@pytest.fixture(params=["in_process", "on_triton"])
def up(request):
    return request.getfixturevalue(request.param)
