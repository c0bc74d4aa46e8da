import json

import pytest

from tests.support.rig import rig  # noqa: F401


@pytest.fixture
def protocol():
    return "openai-chat"


@pytest.fixture
def serve(rig):  # noqa: F811
    """Starts `zsx serve`, and gives its process and what it printed."""

    def start(*arguments):
        process = rig.spawn("serve", "--port", "0", "--json", *arguments)
        line = process.stdout.readline()
        assert line, process.stderr.read()
        return process, json.loads(line)

    return start
