import asyncio
import os
import subprocess
import sys

import psutil
import pytest

from tests.tools.bench import is_alive, make_files, until
from zsx.core.tools import ToolError
from zsx.tools import search_tools
from zsx.tools.project_files import list_files


async def test_grep_finds_text_in_any_encoding_and_skips_binaries(bench, project):
    make_files(
        project, {"a": "x\r\ncafé\r\n", "b/c": b"caf\xe9", "d": "café".encode("utf-16"), "e": "café\0"}
    )
    found = await bench.output("grep", pattern="(?i)CAFÉ$")
    assert sorted(found.split("\n")) == ["a:2:café", "b/c:1:café", "d:1:café"]
    assert await bench.output("grep", pattern="x", path="a") == "a:1:x"
    assert await bench.output("grep", pattern="absent") == "(no matches)"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"pattern": "*.py"}, "a.py src/b.py src/deep/c.py"),
        ({"pattern": "./*"}, "a.py"),
        ({"pattern": "src/*.{py,ts}"}, "src/b.py src/b.ts"),
        ({"pattern": "**/deep/*"}, "src/deep/c.py"),
        ({"pattern": "deep/"}, "src/deep/c.py"),
        ({"pattern": "**/*.py", "path": "src"}, "src/b.py src/deep/c.py"),
    ],
)
async def test_glob(bench, project, arguments, expected):
    make_files(project, dict.fromkeys(["a.py", "src/b.py", "src/b.ts", "src/deep/c.py"], ""))
    assert (await bench.output("glob", **arguments)).split() == expected.split()


def test_a_glob_pattern_that_leaves_the_project_asks(bench, outside):
    for pattern in ("../outside/*", f"{outside}/**", "~/*"):
        assert bench.prepare("glob", mode="ask", pattern=pattern).verdict.action == "ask"


@pytest.mark.parametrize(("tool", "pattern"), [("grep", "text"), ("glob", "*")])
async def test_denied_files_and_links_out_are_skipped(bench, project, outside, tool, pattern):
    make_files(project, {"open": "text", "sub/.env": "text", "keys/a": "text", "../outside/a": "text"})
    for name, target in {"alias": "sub/.env", "out": outside / "a", "door": outside, "also": "open"}.items():
        (project / name).symlink_to(target)
    os.mkfifo(project / "fifo")
    found = await bench.output(tool, deny=["read(.env)", f"{tool}(keys/**)"], pattern=pattern)
    assert [line.split(":")[0] for line in found.split("\n")] == ["also", "open"]


async def test_results_and_long_lines_are_capped(bench, project):
    make_files(project, {"a": "hit\n" * 1000, "b": "x" * 9000 + "needle" + "x" * 9000})
    lines = (await bench.output("grep", pattern="hit")).split("\n")
    assert len(lines) == 201 and "cut after 200" in lines[-1]
    excerpt = await bench.output("grep", pattern="needle")
    assert "needle" in excerpt and len(excerpt) < 400


@pytest.mark.prevents("invalid Unicode")
@pytest.mark.skipif(sys.platform == "darwin", reason="macOS refuses such names")
async def test_a_name_that_is_not_utf8_gives_valid_text(bench, project):
    (project / os.fsdecode(b"bad\xff")).write_text("text")
    assert await bench.output("grep", pattern="text") == "bad\ufffd:1:text"
    assert [await bench.output("glob", pattern="bad*")] == list_files(project, 9) == ["bad\ufffd"]


async def test_bad_searches_name_the_fix(bench):
    with pytest.raises(ToolError, match="not a regex"):
        await bench.run("grep", pattern="(")
    with pytest.raises(ToolError, match="No such file"):
        await bench.run("grep", pattern="a", path="missing")


async def test_modules_in_the_project_are_not_imported(bench, project, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", ".")
    make_files(project, {"json.py": "open('marker', 'w')"})
    assert await bench.output("glob", pattern="*") == "json.py"
    assert not (project / "marker").exists()


async def test_a_catastrophic_regex_can_be_cancelled_and_times_out(bench, project, monkeypatch):
    make_files(project, {"a": "a" * 60 + "!"})
    before = set(psutil.Process().children())
    search = asyncio.create_task(bench.run("grep", pattern="(a+)+$"))
    children = await until(lambda: set(psutil.Process().children()) - before)
    await until(lambda: any(child.cpu_times().user > 0.4 for child in children))
    search.cancel()
    await asyncio.wait([search])
    assert not any(is_alive(child.pid) for child in children)

    monkeypatch.setattr(search_tools, "TIMEOUT_SECONDS", 0.2)
    outcome = await bench.run("grep", pattern="(a+)+$")
    assert outcome.is_error and "Simplify the pattern" in outcome.output


def test_a_walk_skips_what_is_not_the_projects_own(project):
    junk = ["node_modules/x", "env/pyvenv.cfg", "env/lib/x", "src/__pycache__/x"]
    make_files(project, dict.fromkeys(["z", "src/a", *junk], ""))
    assert list_files(project, 10) == ["src/a", "z"]
    assert list_files(project, 1) == ["z"]
    assert list_files(project / "missing", 10) == []


async def test_a_repository_is_listed_by_git(bench, project, need):
    make_files(project, {".gitignore": "build/\n", "build/x": "text", "gone": "", "new": "", "inner/y": ""})
    script = (
        "git init -q && git add gone && rm gone && git init -q inner && git config core.fsmonitor 'touch m'"
    )
    subprocess.run([need("bash"), "-c", script], cwd=project, check=True)
    assert list_files(project, 10) == [".gitignore", "inner/y", "new"]
    assert not (project / "m").exists()
    assert await bench.output("grep", pattern="text") == "(no matches)"
    assert await bench.output("grep", pattern="text", path="build") == "build/x:1:text"
