from contextlib import closing

import pytest

from tests.support.rig import protocol, rig
from zsx.sessions.host import Sessions

__all__ = ["protocol", "rig"]


@pytest.fixture
def sessions(folders):
    with closing(Sessions(folders)) as sessions:
        yield sessions
