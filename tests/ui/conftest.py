from functools import partial

import pytest

from tests.support.model_server import ModelServer
from tests.ui.driver import running, write_config


@pytest.fixture
def server(folders):
    with ModelServer() as server:
        write_config(folders, server)
        yield server
    assert server.rejections == []


@pytest.fixture
def start(folders, project, server):
    return partial(running, folders, project)
