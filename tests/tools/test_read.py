import asyncio
import os
import tracemalloc

import pytest

from zsx.core.tools import ToolError
from zsx.tools.project_files import read_for_prompt

SAVED_AS = {
    "utf-8": "café\n\nend\n".encode(),
    "bom and crlf": "\ufeffcafé\r\n\r\nend\r\n".encode(),
    "latin-1": "café\n\nend\n".encode("latin-1"),
    "utf-16-le": "\ufeffcafé\r\n\r\nend\r\n".encode("utf-16-le"),
    "utf-16-be": "\ufeffcafé\n\nend\n".encode("utf-16-be"),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
async def test_a_file_reads_clean_however_it_was_saved(bench, project, content):
    (project / "a").write_bytes(content)
    outcome = await bench.run("read", path=str(project / "a"))
    assert (outcome.output, outcome.path) == ("1\tcafé\n2\t\n3\tend", "a")
    assert read_for_prompt(project / "a", 10) == "café\n\nend\n"
    assert read_for_prompt(project / "a", 4) == "café\n[… cut after 4 characters …]"


async def test_pages_join_up_to_the_whole_file(bench, project):
    lines = [f"line\u2028{number} " + "x" * (number % 90) for number in range(1, 5001)]
    (project / "a").write_text("\n".join(lines))
    seen, offset = [], 1
    while offset:
        page = (await bench.output("read", path="a", offset=offset)).split("\n")
        offset = int(page.pop().split("=")[1].split()[0]) if page[-1].startswith("[") else None
        assert len(page) <= 2000
        seen += page
    assert seen == [f"{number}\t{line}" for number, line in enumerate(lines, 1)]


@pytest.mark.prevents("output flood")
async def test_a_huge_line_is_cut_without_being_loaded(bench, project):
    (project / "a").write_bytes(b"x" * 30_000_000 + b"\nnext\n")
    tracemalloc.start()
    output = await bench.output("read", path="a")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert output == f"1\t{'x' * 2000} [… line cut …]\n2\tnext"
    assert peak < 3_000_000


async def test_a_far_offset_can_be_cancelled(bench, project):
    (project / "a").write_text("x\n" * 100_000)
    reading = asyncio.create_task(bench.run("read", path="a", offset=99_999))
    await asyncio.sleep(0)
    reading.cancel()
    with pytest.raises(asyncio.CancelledError):
        await reading


@pytest.mark.prevents("false image")
@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("missing", "does not exist"),
        (".", "is a directory"),
        ("fifo", "pipe, socket or device"),
        ("/dev/null", "pipe, socket or device"),
        ("a.pdf", "binary"),
        ("loop", "symbolic links"),
    ],
)
async def test_what_is_no_text_file_gives_a_clear_error(bench, project, path, message):
    os.mkfifo(project / "fifo")
    (project / "a.pdf").write_bytes(b"%PDF\0\0")
    (project / "loop").symlink_to("loop")
    with pytest.raises(ToolError, match=message):
        await bench.run("read", path=path)
    with pytest.raises(ToolError, match=message):
        read_for_prompt(project / path, 100)


async def test_empty_files_and_offsets_past_the_end(bench, project):
    (project / "a").touch()
    assert await bench.output("read", path="a") == "(empty file)"
    (project / "a").write_text("one\n")
    with pytest.raises(ToolError, match="ends at line 1"):
        await bench.run("read", path="a", offset=5)
