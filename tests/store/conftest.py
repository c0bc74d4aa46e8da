from contextlib import closing

import pytest

from zsx.core.events import SessionStarted
from zsx.store.log import Log


@pytest.fixture
def log(folders):
    """It holds the session "s"."""
    with closing(Log(folders.database)) as log:
        log.append("s", [SessionStarted("/p", "a/b")])
        yield log
