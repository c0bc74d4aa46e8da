import asyncio
import errno
import os
import subprocess
import sys

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.tools.bench import Bench
from zsx.core.diffs import MAX_DIFF
from zsx.core.tools import ToolError
from zsx.tools.diffs import unified_diff
from zsx.tools.replacing import replaced


async def test_write_makes_folders_and_shows_its_diff_first(bench, project):
    prepared = bench.prepare("write", mode="ask", path="a/b/c.txt", content="hi\n")
    assert prepared.diff == "--- /dev/null\n+++ b/a/b/c.txt\n@@ -0,0 +1,1 @@\n+hi\n"
    assert prepared.side_effects and not (project / "a").exists()
    outcome = await bench.approve(prepared)
    assert (outcome.path, outcome.diff) == ("a/b/c.txt", prepared.diff)
    assert [(path.name, path.read_text()) for path in (project / "a/b").iterdir()] == [("c.txt", "hi\n")]
    assert (await bench.run("write", path="a/b/c.txt", content="hi\n")).diff is None


async def test_write_goes_through_a_link_and_keeps_the_mode(bench, project, outside):
    (outside / "run").write_text("old")
    (outside / "run").chmod(0o751)
    (project / "link").symlink_to(outside / "run")
    prepared = bench.prepare("write", mode="edit", path="link", content="new")
    assert (prepared.verdict.action, prepared.subject) == ("ask", f"link -> {outside}/run")
    await bench.approve(prepared)
    assert (project / "link").is_symlink()
    assert ((outside / "run").read_text(), (outside / "run").stat().st_mode & 0o777) == ("new", 0o751)


async def test_a_full_disk_leaves_the_file_as_it_was(bench, project, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (project / "a").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ToolError, match="a: No space left"):
        await bench.run("write", path="a", content="new")
    assert [path.read_text() for path in project.iterdir()] == ["old"]


@pytest.mark.parametrize("before", [None, "old"])
async def test_write_fails_if_the_file_changed_during_the_approval(bench, project, before):
    if before:
        (project / "a").write_text(before)
    prepared = bench.prepare("write", mode="ask", path="a", content="model")
    (project / "a").write_text("user")
    with pytest.raises(ToolError, match="changed meanwhile"):
        await bench.approve(prepared)
    assert (project / "a").read_text() == "user"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("write", {"content": "y"}),
        ("edit", {"old": "x", "new": "y"}),
        ("read", {}),
        ("grep", {"pattern": "x"}),
    ],
)
async def test_a_path_that_moved_during_the_approval_fails(bench, project, outside, name, arguments):
    for folder in (project, outside):
        (folder / "a").write_text("x")
    prepared = bench.prepare(name, mode="ask", path="a", **arguments)
    (project / "a").unlink()
    (project / "a").symlink_to(outside / "a")
    with pytest.raises(ToolError, match="no longer leads"):
        await bench.approve(prepared)
    assert (outside / "a").read_text() == "x"


@pytest.mark.prevents("lost edit")
async def test_an_edit_is_applied_to_what_is_there_after_the_approval(bench, project):
    (project / "a").write_text("one\ntwo\n")
    prepared = bench.prepare("edit", mode="ask", path="a", old="two", new="2")
    (project / "a").write_text("user\ntwo\n")
    outcome = await bench.approve(prepared)
    assert (project / "a").read_text() == "user\n2\n"
    assert outcome.diff.endswith(" user\n-two\n+2\n")


@pytest.mark.parametrize(
    ("content", "old", "new", "message"),
    [
        (b"a\nb\na\n", "a", "c", "2 places, first at lines 1 and 3"),
        (b"aaa", "aa", "c", "2 places"),
        (b"a", "b", "c", "not in the file"),
        (b"\tif x:\n\t\ty", "if x:\n    y", "c", "other whitespace"),
        (b"a", "a", "a", "the same"),
        (b"a\0", "a", "b", "binary"),
        (b"caf\xe9", "café", "€", "Latin-1"),
        (b"\xff\xfea\0b", "a", "b", "damaged"),
        pytest.param(b"a" * 5_000_001, "a", "b", "over 5,000,000 bytes", id="huge"),
    ],
)
def test_an_edit_that_cannot_work_says_why_before_anyone_is_asked(bench, project, content, old, new, message):
    (project / "a").write_bytes(content)
    with pytest.raises(ToolError, match=message):
        bench.prepare("edit", mode="ask", path="a", old=old, new=new)


@pytest.mark.prevents("re-encoded file")
@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "A\nb\nC", b"A\r\nb\nC\r\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"\xef\xbb\xbfa\n", "a", "b", b"\xef\xbb\xbfb\n"),
        (b"caf\xe9 a\n", "café a", "thé à", b"th\xe9 \xe0\n"),
        (b"\xc3\xa9 \xff a", "a", "é", b"\xc3\xa9 \xff \xc3\xa9"),
        (b"a.a.a", "a", "\\1", b"\\1.\\1.\\1"),
    ],
)
async def test_edits_follow_the_file(bench, project, before, old, new, after):
    (project / "a").write_bytes(before)
    outcome = await bench.run("edit", path="a", old=old, new=new, all=True)
    assert (project / "a").read_bytes() == after
    assert b"\r" not in outcome.diff.encode()


_AROUND = st.lists(st.sampled_from(["a", " ", "\t", "\n", "\r\n", "é", "ÿ", "\x85", "\x0c"])).map("".join)
_SAVED = [
    ("", "utf-8"),
    ("\ufeff", "utf-8"),
    ("", "latin-1"),
    ("\ufeff", "utf-16-le"),
    ("\ufeff", "utf-16-be"),
]


@pytest.mark.prevents("re-encoded file")
@given(_AROUND, _AROUND, _AROUND, st.sampled_from(_SAVED))
def test_an_edit_changes_no_other_byte(before, between, after, saved):
    bom, encoding = saved
    content = f"{bom}{before}ONE{between}TWO{after}".encode(encoding)
    old = f"ONE{between}TWO".replace("\r\n", "\n")
    changed, _ = replaced(content, old, old.replace("ONE", "1").replace("TWO", "2"), every=False)
    assert changed == f"{bom}{before}1{between}2{after}".encode(encoding)


@pytest.mark.prevents("re-encoded file")
@given(st.binary(), st.binary())
def test_an_edit_keeps_any_bytes(before, after):
    before, after = b"#" + before.replace(b"\0", b""), after.replace(b"\0", b"")
    assume(b"WORD" not in before + after)
    assert replaced(before + b"WORD" + after, "WORD", "x", every=False) == (before + b"x" + after, 1)


async def edit_lines(project, numbers):
    bench = Bench(project, project.parent / "jobs")
    for number in numbers:
        await bench.run("edit", path="a", old=f"old {number}\n", new=f"new {number}\n")


@pytest.mark.prevents("lost edit")
async def test_racing_edits_from_threads_and_a_process_all_land(project, request):
    (project / "a").write_text("".join(f"old {number}\n" for number in range(150)))
    program = (
        "import asyncio, pathlib, sys; from tests.tools.test_changes import edit_lines; print(flush=True);"
        "asyncio.run(edit_lines(pathlib.Path(sys.argv[1]), range(0, 150, 3)))"
    )
    argv = [sys.executable, "-c", program, str(project)]
    with subprocess.Popen(argv, cwd=request.config.rootpath, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        await asyncio.gather(
            *(asyncio.to_thread(asyncio.run, edit_lines(project, range(first, 150, 3))) for first in (1, 2))
        )
    assert (project / "a").read_text() == "".join(f"new {number}\n" for number in range(150))


async def test_a_denied_change_tells_nothing_of_the_file(bench, project):
    (project / ".env").write_text("SECRET=1\n")
    prepared = [
        bench.prepare("edit", deny=["read(.env)"], path=".env", old="SECRET", new="x"),
        bench.prepare("edit", deny=["read(.env)"], path=".env", old="wrong guess", new="x"),
        bench.prepare("write", deny=["read(.env)"], path=".env", content=""),
    ]
    assert len({(call.verdict, call.diff) for call in prepared}) == 1
    for call in prepared:
        with pytest.raises(ToolError, match=r"read\(.env\) denies"):
            await bench.approve(call)
    assert (prepared[0].diff, (project / ".env").read_text()) == (None, "SECRET=1\n")


async def test_a_failing_edit_cannot_probe_an_outside_file_unasked(bench, outside):
    (outside / "a").write_text("secret")
    prepared = bench.prepare("edit", mode="edit", path=str(outside / "a"), old="guess", new="x")
    assert prepared.verdict.action == "ask"
    with pytest.raises(ToolError, match="not in the file"):
        await bench.approve(prepared)


_BLOCKS = st.lists(st.tuples(st.integers(0, 5), st.sampled_from([1, 2, 150]), st.booleans()), max_size=8)


def _text(blocks, ending):
    lines = [f"{name}.{at * unique}" for name, length, unique in blocks for at in range(length)]
    return ("\n".join(lines) + ending).encode()


@given(_BLOCKS, _BLOCKS, st.sampled_from(["", "\n"]), st.sampled_from(["", "\n"]))
def test_git_can_apply_the_diff(project, need, old, new, old_ending, new_ending):
    before, after = _text(old, old_ending), _text(new, new_ending)
    assume(before != after)
    (project / "a").write_bytes(before)
    diff = unified_diff("a", before, after)
    subprocess.run([need("git"), "apply", "-"], input=diff.encode(), cwd=project, check=True)
    assert (project / "a").read_bytes() == after


@pytest.mark.parametrize("filler", ["line {}\n", "same\n"])
def test_distant_changes_in_a_big_file_give_a_small_diff(filler):
    middle = "".join(map(filler.format, range(100_000)))
    diff = unified_diff("a", f"old\n{middle}old\n".encode(), f"new\n{middle}new\n".encode())
    assert [line for line in diff.split("\n")[2:] if line.startswith(("+", "-"))] == ["-old", "+new"] * 2


def test_a_long_diff_is_cut_and_says_so():
    diff = unified_diff("a", None, b"line\n" * 100_000)
    assert len(diff) < MAX_DIFF + 200 and "the diff is cut" in diff
