"""Other agents' usage limits, in the shapes that they log when a server answers 429."""

import time
from pathlib import Path

import pytest

from tests.sources import claude_data as claude
from tests.sources import codex_data as codex
from tests.sources.claude_data import T
from tests.sources.helpers import read_all, write_rows
from tests.sources.watched import listed
from tests.support.spenders import local_zone
from zsx.sources.claude import ClaudeSource
from zsx.sources.codex import CodexSource
from zsx.sources.pi import PiSource

START = T // 1000  # 20:26:40 UTC
AT_23 = START + 9200
CLAUDE_SAYS = "You've hit your 5-hour limit · resets 1am (Europe/Berlin)"
CODEX_SAYS = "You’ve hit your usage limit. Upgrade to Pro, or try again at 11:00 PM."
QUOTA = {"error": "rate_limit", "quotaLimits": {"status": "rejected", "resetsAt": START + 77}}


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Sets the time, in seconds since the transcripts began."""

    def clock(seconds):
        monkeypatch.setattr(time, "time", lambda: START + seconds)

    clock(60)
    with local_zone("UTC"):
        yield clock


def refused(text=CLAUDE_SAYS, **fields):
    return [
        claude.typed("Go"),
        claude.answer("e", text, model="<synthetic>", isApiErrorMessage=True, **fields),
    ]


def informed(text):
    return claude.row("system", subtype="informational", content=text)


def state_of(source, home):
    (found,) = read_all(source, home)
    assert found.problems == []
    found.state.kind = "watched"
    return found.state


def reset_of(state):
    assert state.status == ("limited" if state.limit else "failed")
    return state.limit and state.limit.resets_at // 1000


@pytest.mark.parametrize(
    ("rows", "reset"),
    [
        (refused(**QUOTA), START + 77),
        (refused(), AT_23),
        (refused(f"Claude AI usage limit reached|{AT_23}"), AT_23),
        (refused("API Error: 429 rate limit", quotaLimits=[]), None),
        (refused("API Error: 500", **QUOTA | {"error": "server_error"}), None),
    ],
)
def test_claude_codes_reset(tmp_path, rows, reset):
    claude.save(tmp_path, *rows)
    assert reset_of(state_of(ClaudeSource(), tmp_path)) == reset


def test_a_limit_ends_with_its_time_or_with_the_next_turn(folders, clock):
    home = Path.home()
    claude.save(home, *refused())
    assert listed(folders)[claude.A].status == "limited"
    clock(9201)
    assert listed(folders)[claude.A].status == "failed"
    clock(60)
    claude.save(home, claude.typed("Again", 5), claude.answer("m", CLAUDE_SAYS, 6), mode="a")
    assert listed(folders)[claude.A].status == "idle"


def test_claude_code_continues_by_itself_only_while_it_lives_and_is_set_to(folders, clock):
    home = Path.home()
    claude.save(home, *refused(), informed("Usage limit reached · set to continue automatically at 1am"))
    state = state_of(ClaudeSource(), home)
    assert state.limit.continues and not listed(folders)[claude.A].limit.continues
    claude.save(home, informed("Automatic continue cancelled · /rate-limit-options to wait again"), mode="a")
    assert not state_of(ClaudeSource(), home).limit.continues
    clock(9201)
    assert state.limit is None


def windows(primary, secondary=40, **more):
    limits = {
        "primary": {"used_percent": primary, "resets_at": START + 500},
        "secondary": {"used_percent": secondary, "resets_at": START + 90_000},
    }
    return codex.event("token_count", info=None, rate_limits=limits | more)


def failed(message=CODEX_SAYS):
    return codex.event("task_complete", error={"message": message})


@pytest.mark.parametrize(
    ("rows", "reset"),
    [
        ([windows(100), failed()], START + 500),
        ([windows(100, 100), failed()], START + 90_000),
        ([windows(99), failed()], AT_23),
        ([windows("full"), failed()], AT_23),
        ([windows(100), codex.event("task_complete")], START + 500),
        ([windows(100), failed("The stream broke.")], None),
        ([windows(100, credits={"has_credits": True}), failed("Quota exceeded.")], None),
    ],
)
def test_codexs_reset(tmp_path, rows, reset):
    codex.save(tmp_path, codex.header(), *codex.begin(), *rows)
    assert reset_of(state_of(CodexSource(), tmp_path)) == reset


def test_a_turn_that_fills_codexs_window_and_is_answered_is_not_limited(tmp_path):
    codex.save(tmp_path, codex.header(), *codex.begin(), windows(100), *codex.finish())
    assert state_of(CodexSource(), tmp_path).status == "idle"


def test_any_agents_error_may_name_a_reset(tmp_path):
    error = "You have hit your ChatGPT usage limit (plus plan). Try again in ~150 min."
    message = {"role": "assistant", "content": [], "stopReason": "error", "errorMessage": error}
    rows = [{"type": "session", "id": "one", "cwd": "/w"}, {"type": "message", "id": "a", "message": message}]
    write_rows(tmp_path / ".pi/agent/sessions/--w--/x_one.jsonl", codex.timed(rows, step=0))
    assert reset_of(state_of(PiSource(), tmp_path)) == START + 9000
