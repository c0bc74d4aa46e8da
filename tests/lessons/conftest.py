import pytest

from tests.support.rig import protocol, rig

__all__ = ["protocol", "rig"]


@pytest.fixture
def book(rig, project):
    return rig.sessions.lessons(project)
