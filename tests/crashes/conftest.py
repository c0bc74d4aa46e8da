import pytest

from tests.crashes import killing
from tests.support.model_server import PROTOCOLS
from tests.support.rig import rig  # noqa: F401


@pytest.fixture
def protocol(batch):
    return PROTOCOLS[(list(killing.PERCENT).index(batch.victim) + batch.number) % len(PROTOCOLS)]


def pytest_terminal_summary(terminalreporter):
    if killing.landed:  # with -n, they were counted in other processes
        terminalreporter.section("where the kills landed")
        terminalreporter.line("\n".join(killing.table()))
