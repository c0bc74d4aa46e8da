import csv
import io
import json
import os
import pty
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from rich.cells import cell_len
from typer.testing import CliRunner

from tests.support.spenders import SOME, append, busy_weeks, claude, codex, local_zone, native
from zsx.cli.commands import app
from zsx.core.errors import UsageError
from zsx.core.usage import Tokens
from zsx.store.log import Log

NOON = "2026-03-10T12:00Z"
COUNTS = ("input", "output", "cache_read", "cache_write")


@pytest.fixture
def home():
    with local_zone("UTC"):
        yield Path.home()


@pytest.fixture
def log(folders):
    with closing(Log(folders.database)) as log:
        yield log


def usage(*arguments):
    return CliRunner().invoke(app, ["usage", *arguments], catch_exceptions=False)


def report(*arguments):
    return json.loads(usage(*arguments, "--json").stdout)


def requests_by(by, *arguments):
    return {row[by]: row["requests"] for row in report("--by", by, *arguments)["rows"]}


def test_a_row_gives_every_figure_with_main_against_subagent(home):
    claude(home, "fix", [NOON, "2026-03-10T13:00Z"])
    claude(home, "fix", [NOON], subagent=True)

    def times(count):
        return {name: getattr(SOME, name) * count for name in COUNTS} | {"cost_usd": round(0.9 * count, 2)}

    figures = times(3) | {"known_cost_usd": 2.7, "tokens": 3_450_000, "unpriced_tokens": 0, "requests": 3}
    figures |= {"incomplete": False, "main": times(2), "subagent": times(1)}
    assert report() == {
        "by": "day",
        "since": None,
        "until": None,
        "rows": [{"day": "2026-03-10", **figures}],
        "total": figures,
        "missing_hosts": [],
        "unpriced": [],
    }
    assert usage().stdout.splitlines()[2].split() == "2026-03-10 300k 30k 3.0M 120k 2.3M 1.1M $2.70".split()  # noqa: SIM905


def test_every_grouping_adds_up_to_what_ls_gives_and_fits_80_columns(home, log):
    busy_weeks(home, log, datetime.now(UTC), days=12)
    listed = json.loads(CliRunner().invoke(app, ["ls", "--json"]).stdout)
    sides = ("main", "subagent")
    expected = {(side, n): sum(each["usage"][side][n] for each in listed) for side in sides for n in COUNTS}
    assert all(expected.values())
    for by in ("day", "week", "month", "project", "agent", "model", "session"):
        rows = report("--by", by)["rows"]
        assert {(side, name): sum(row[side][name] for row in rows) for side, name in expected} == expected
        lines = list(csv.DictReader(io.StringIO(usage("--by", by, "--csv").stdout)))
        assert [(line[by], int(line["main_output"])) for line in lines] == [
            (row[by], row["main"]["output"]) for row in rows
        ]
        table = usage("--by", by).stdout.partition("Give prices")[0]
        assert max(map(cell_len, table.splitlines())) <= 80
    assert {row["session"]: row["title"] for row in rows} == {each["id"]: each["title"] for each in listed}


@pytest.mark.parametrize(
    ("zone", "day", "start", "end"),
    [
        ("America/New_York", "2026-03-08", "2026-03-08T05:00Z", "2026-03-09T04:00Z"),
        ("America/New_York", "2026-11-01", "2026-11-01T04:00Z", "2026-11-02T05:00Z"),
        ("Asia/Kolkata", "2026-03-10", "2026-03-09T18:30Z", "2026-03-10T18:30Z"),
    ],
)
def test_since_and_until_are_whole_local_days(home, zone, day, start, end):
    edges = map(datetime.fromisoformat, (start, end))
    claude(home, "fix", [edge + timedelta(seconds=offset) for edge in edges for offset in (-1, 0)])
    with local_zone(zone):
        assert list(requests_by("day").values()) == [1, 2, 1]
        assert requests_by("day", "--since", day, "--until", day) == {day: 2}
        assert list(requests_by("day", "--until", day).values()) == [1, 2]


def test_weeks_begin_on_monday(home):
    claude(home, "fix", ["2026-03-01T23:00Z", "2026-03-02T01:00Z", "2026-02-28T01:00Z"])
    assert requests_by("week") == {"2026-02-23": 2, "2026-03-02": 1}
    assert requests_by("month") == {"2026-02": 1, "2026-03": 2}


@pytest.mark.prevents("merged projects")
def test_projects_are_told_apart_by_their_whole_folder(home, project, monkeypatch):
    for cwd in ("/w/x-y", "/w/x/y", "/w/x", "/v/x/y", str(project / "src")):
        claude(home, cwd, [NOON], cwd=cwd)
    assert len(requests_by("project")) == 5
    names = [line.split()[0] for line in usage("--by", "project").stdout.splitlines()[2:7]]
    assert sorted(names) == ["src", "v/x/y", "w/x/y", "x", "x-y"]
    assert set(requests_by("project", "--project", "/w/x/")) == {"/w/x", "/w/x/y"}
    assert set(requests_by("project", "--project", "x-y", "--project", "v/x/y")) == {"/w/x-y", "/v/x/y"}
    monkeypatch.chdir(project)
    assert set(requests_by("project", "--project", ".")) == {str(project / "src")}
    with pytest.raises(UsageError, match="could be /v/x/y, /w/x/y"):
        usage("--project", "y")


def test_agents_can_be_chosen(home, log):
    claude(home, "one", [NOON])
    codex(home, "two", [NOON, "2026-03-10T13:00Z"])
    native(log, "three", NOON)
    assert requests_by("agent") == {"claude": 1, "codex": 2, "zsx": 1}
    assert requests_by("agent", "--agent", "Codex", "--agent", "zsx") == {"codex": 2, "zsx": 1}


def test_an_unpriced_model_is_counted_apart_until_the_printed_setting_prices_it(home, folders):
    claude(home, "one", [NOON])
    claude(home, "two", [NOON], model='my "own":8b')
    found = report("--by", "model")
    assert [(row["cost_usd"], row["known_cost_usd"]) for row in (*found["rows"], found["total"])] == [
        *((0.9, 0.9), (None, None), (None, 0.9))
    ]
    assert [(each["model"], each["output"]) for each in found["unpriced"]] == [('my "own":8b', 10_000)]
    lines = csv.DictReader(io.StringIO(usage("--by", "model", "--csv").stdout))
    assert [(line["cost_usd"], line["unpriced_tokens"]) for line in lines] == [("0.9", "0"), ("", "1150000")]
    table = usage("--by", "model").stdout
    assert [line.split()[-1] for line in table.splitlines()[2:6] if "$" in line] == ["$0.90", "$?", "$0.90+"]
    folders.config_file.write_text(table.partition(f"{folders.config_file}:")[2])
    assert report()["total"]["cost_usd"] == pytest.approx(0.9 + 1.14 + 0.05)


def test_the_rest_of_an_unpriced_request_after_midnight_is_not_free(home):
    path = claude(home, "late", ["2026-03-10T23:59:59Z"], model="own:8b")
    rest = json.loads(path.read_text().splitlines()[-1]) | {
        "uuid": "rest",
        "timestamp": "2026-03-11T00:00:01Z",
    }
    rest["message"]["usage"]["output_tokens"] += 70
    append(path, [rest])
    assert [row["output"] for row in report()["rows"]] == [10_000, 70]
    assert [line.split()[-1] for line in usage().stdout.splitlines()[2:4]] == ["$?", "$?"]


def test_incomplete_usage_is_marked(home):
    claude(home, "whole", ["2026-03-09T12:00Z", NOON])
    claude(home, "lacking", [NOON], None)
    assert [row["incomplete"] for row in report()["rows"]] == [False, True]
    table = usage().stdout.splitlines()
    assert (table[2].endswith("$0.90"), table[3].endswith("$0.90+ *")) == (True, True)
    assert table[-1].startswith(("* Incomplete", "  "))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@A1", " \t=1", "\x1b[0m=1"])
def test_csv_holds_no_formula(home, log, text):
    native(log, "a;=1", NOON, Tokens(1), 0, cwd=f'{text},"\nx')
    out = usage("--by", "session", "--csv").stdout
    (line,) = csv.DictReader(io.StringIO(out))
    assert (line["cwd"][0], line["cwd"][-4:], line["cost_usd"]) == ("'", ',"\nx', "0")
    assert '"a;=1"' in out


def test_names_cannot_act_on_the_terminal_or_be_cut_alike(home):
    for end in "ab":
        claude(home, end, [NOON], model=f"\x1b]0;hi\x07{'m' * 50}\n{end}")
    table = usage("--by", "model").stdout
    assert "\x1b" not in table
    assert [table.splitlines()[n][-4:] for n in (2, 4)] == ["mm a", "mm b"]


def test_with_nothing_to_show_it_says_what_to_do(home):
    assert (usage().stdout, "zsx doctor" in usage().stderr) == ("", True)
    assert (report()["rows"], report()["total"]["cost_usd"]) == ([], None)
    assert usage("--csv").stdout.startswith("day,input,output,cache_read,cache_write,cost_usd,")
    assert (
        "No usage matches"
        in usage("--project", "nowhere", "--since", "0001-01-01", "--until", "9999-12-31").stderr
    )


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--since", "today", "--until", "yesterday"], "Swap them"),
        (["--agent", "cluade"], 'Did you mean "claude"'),
        (["--project", ""], "--project is empty"),
        (["--json", "--csv"], "Choose one"),
    ],
)
def test_a_wrong_call_says_how_to_mend_it(home, arguments, problem):
    with pytest.raises(UsageError, match=problem):
        usage(*arguments)


def test_an_unknown_grouping_is_refused_with_the_choices(home):
    with pytest.raises(UsageError, match=r"must be one of day.*session"):
        usage("--by", "year")


def test_a_first_scan_shows_progress_and_imports_nothing_heavy(home):
    for number in range(40):
        claude(home, f"task {number}", [NOON])
    script = "import sys; from zsx.cli import main\ntry: main()\nfinally: print(*sys.modules)"
    reader, terminal = pty.openpty()
    with open(reader, "rb", buffering=0) as screen, open(terminal, "wb") as stderr:  # noqa: PTH123
        command = [sys.executable, "-c", script, "usage"]
        out = subprocess.run(command, stdout=subprocess.PIPE, stderr=stderr, text=True, check=True).stdout
        os.set_blocking(reader, False)
        assert b" of 40" in screen.read(4096)
    assert "$36.00" in out
    assert not {"rich", "textual", "asyncio", "httpx2"} & set(out.split())
