import pytest

from tests.providers.helpers import endpoint
from tests.support.model_server import PROTOCOLS, ModelServer
from tests.support.rig import rig

__all__ = ["rig"]


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture(params=PROTOCOLS)
def protocol(request):
    return request.param


@pytest.fixture
def target(server, protocol):
    return endpoint(server, protocol)
