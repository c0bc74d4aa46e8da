from contextlib import ExitStack

import pytest

from tests.support.rig import Rig, protocol, rig  # noqa: F401
from tests.support.sshd import SSHD, Sshd
from zsx.agent.options import WorkerOptions
from zsx.config.folders import Folders


@pytest.fixture
def sshd(need, tmp_path):
    """Its home is under the test's, so that workers there are ended with the test."""
    for program in ("ssh", "ssh-keygen", SSHD):
        need(program)
    with Sshd(tmp_path / "home" / "box") as sshd:
        yield sshd


@pytest.fixture
def there(sshd, protocol):  # noqa: F811
    """A rig on the other machine."""
    (project := sshd.home / "project").mkdir()
    with ExitStack() as stack:
        yield Rig(Folders.under(sshd.home / "zsx"), project, protocol, stack, WorkerOptions(is_detached=True))
