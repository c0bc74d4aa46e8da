"""Against llama.cpp's own server. A small model often picks a wrong argument, so only the plumbing is judged."""

import json
import os
import subprocess

import pytest

from tests.support.rig import ZSX

URL = os.environ.get("ZSX_TEST_LLAMA_URL", "").rstrip("/")
TRIES = 6
# Only Responses has chains. llama.cpp refuses their ids, so the way back to full history is taken too.
CONFIG = """
model = "llama/local"
providers.llama = {{ protocol = "{protocol}", base_url = "{url}", chain = true }}
models."llama/local" = {{ max_output_tokens = 120 }}
limits = {{ max_steps = 2, retries = 0, stall_timeout = 900 }}
"""

pytestmark = [
    pytest.mark.skipif(not URL, reason="set ZSX_TEST_LLAMA_URL to a running llama-server's URL, without /v1"),
    pytest.mark.timeout(1800),
]


@pytest.mark.parametrize("protocol", ["openai-chat", "anthropic", "openai-responses"])
def test_a_tool_call_goes_the_whole_way_round(folders, project, protocol):
    folders.config.mkdir()
    url = f"{URL}/v1" if protocol.startswith("openai") else URL
    folders.config_file.write_text(CONFIG.format(protocol=protocol, url=url))
    (project / "notes.txt").write_text("The password is swordfish.\n")
    command = [*ZSX, "run", "Call the read tool with path notes.txt", "--mode", "plan", "--json"]
    for _ in range(TRIES):
        run = subprocess.run(command, cwd=project, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        session = json.loads(run.stdout)
        messages = [message for message in session["messages"] if message["role"] != "note"]
        print(json.dumps(messages), session["usage"]["main"], run.stderr, sep="\n")
        if [message["role"] for message in messages[:3]] == ["user", "assistant", "tool"]:
            break
    else:
        pytest.fail(f"The model called no tool in {TRIES} tries.")
    _, asking, *rest = messages
    results, answer = rest[: len(asking["tool_calls"])], rest[len(asking["tool_calls"])]
    assert [result["call_id"] for result in results] == [call["id"] for call in asking["tool_calls"]]
    assert answer["role"] == "assistant" and session["outcome"] in ("success", "step_limit")
    usage = session["usage"]
    assert usage["main"]["output"] > 0 and usage["main"]["cache_read"] > 0 and not usage["incomplete"]
