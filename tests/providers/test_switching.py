"""A session can change protocol between any two turns."""

import itertools
import re

import pytest

from tests.support.model_server import PROTOCOLS, Call, Say
from zsx.core.commands import SetModel

LOOK = Say("Looking.", Call("glob", pattern="*"), Call("read", path="missing"), reasoning="hm")
TOUR = (0, 1, 2, 3, 0, 2, 0, 3, 1, 3, 2, 1, 0)


@pytest.fixture
def protocol():
    return PROTOCOLS[0]


@pytest.mark.prevents("reasoning sent to the wrong model")
def test_every_protocol_takes_the_history_of_every_other(rig):
    assert set(itertools.pairwise(TOUR)) == set(itertools.permutations(range(len(PROTOCOLS)), 2))
    models = rig.add_providers()
    rig.start()
    for stop in TOUR:
        rig.send(SetModel(models[stop]))
        assert rig.turn("go", LOOK, Say("Done.", reasoning="so")).outcome == "success"
    assert [request.protocol for request in rig.requests[::2]] == [PROTOCOLS[stop] for stop in TOUR]
    for earlier, later in itertools.pairwise(rig.requests):
        assert later.messages[: len(earlier.messages)] == earlier.messages
    # The server would also take a history that had lost all its signatures.
    for request in rig.requests[1::2]:
        assert re.search(
            r"'(reasoning_content': 'hm|(encrypted_content|\w*ignature)': '[0-9a-f]{64})", str(request.body)
        )


def test_a_chain_goes_on_from_one_worker_to_the_next(rig):
    rig.add_providers(chain=True)
    rig.start()
    rig.send(SetModel("openai-responses/scripted"))
    for prompt in ("one", "two"):
        rig.turn(prompt, LOOK, "Done.")
    assert ["previous_response_id" in request.body for request in rig.requests] == [False, True, True, True]
    assert rig.requests[2].body["input"] == [{"role": "user", "content": "two"}]
