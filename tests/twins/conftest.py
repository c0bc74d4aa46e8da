from contextlib import closing

import pytest

from zsx.sessions.host import Sessions


@pytest.fixture
def sessions(folders):
    with closing(Sessions(folders)) as sessions:
        yield sessions
