"""Real recordings of every agent, against what their model servers and authors reported."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from zsx.config.settings import Settings
from zsx.core.usage import TICKS_PER_DOLLAR, Tokens
from zsx.providers.price_list import PriceList
from zsx.store.log import now_ms

COUNTS = ("input", "output", "cache_read", "cache_write")


def counts(usage):
    return {name: usage.get(name, 0) for name in COUNTS}


def files_under(folder):
    """SQLite's shared memory is not data, and any reader of a database keeps its place there."""
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith("-shm"))
    return {path: path.read_bytes() for path in paths if not path.is_relative_to(folder / "zsx")}


def take_as_home(folder):
    shutil.copytree(folder, Path.home(), dirs_exist_ok=True, copy_function=shutil.copyfile)


@pytest.mark.parametrize("name", ["recorded", "public"])
def test_every_recorded_session_reads_exactly_and_is_left_untouched(rig, shared, name):
    take_as_home(shared / "samples" / "transcripts" / name)
    before = files_under(Path.home())
    truths = json.loads((Path.home() / "truth.json").read_text())["sessions"]
    rows = {(row["agent"], row["native_id"]): row for row in rig.json("ls")}
    assert sorted(rows) == sorted((truth["agent"], truth["native_id"]) for truth in truths)
    total = 0
    for truth in truths:
        row = rows[truth["agent"], truth["native_id"]]
        usage, on_disk = row["usage"], truth["usage_on_disk"] or {"main": {}, "subagent": {}}
        by_model = {}
        for models in truth.get("usage_on_disk_by_model", {}).values():
            for model, spent in models.items():
                by_model.setdefault(model, Counter()).update(counts(spent))
        expected = [counts(on_disk["main"]), counts(on_disk["subagent"]), truth["tool_calls"]]
        assert [counts(usage["main"]), counts(usage["subagent"]), row["tool_calls"]] == expected, row
        assert row["prompts"] == truth.get("user_prompts", row["prompts"]), row
        assert not by_model or {m: counts(spent) for m, spent in usage["by_model"].items()} == by_model, row
        assert usage["incomplete"] or truth["usage_on_disk"], row
        assert row["cwd"] == truth.get("cwd", row["cwd"]) and row["status"] in ("idle", "failed", "ended"), (
            row
        )
        total += sum(counts(on_disk["main"]).values()) + sum(counts(on_disk["subagent"]).values())
    assert sum(row.spend.total for row in rig.sessions.spending()) == total
    assert [check for check in rig.json("doctor")["checks"] if check["name"] in ("skipped", "unread")] == []
    assert files_under(Path.home()) == before


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_an_agent_that_is_gone_is_never_at_work(rig, shared, agent):
    for snapshot in sorted((shared / "samples" / "transcripts" / "states" / agent).glob("*/")):
        shutil.rmtree(Path.home() / f".{agent}", ignore_errors=True)
        take_as_home(snapshot)
        states = rig.sessions.runtimes()
        assert states or snapshot.name == "0-started"
        assert [state.id for state in states if state.needs_worker or state.pending_tools] == [], snapshot


def test_claude_codes_own_cost_is_reached_from_its_token_counts(shared):
    prices, checked = PriceList(Settings()), set()
    for path in (shared / "samples" / "transcripts" / "recorded").glob(".claude/projects/*/*.jsonl"):
        for line in path.read_bytes().splitlines():
            for model, used in json.loads(line).get("modelUsage", {}).items():
                names = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
                ticks = prices.cost(model, Tokens(*(used[name] for name in names)), now_ms())
                assert ticks / TICKS_PER_DOLLAR == pytest.approx(used["costUSD"]), model
                checked.add(model)
    assert len(checked) >= 3
