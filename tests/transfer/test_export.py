import json
import os
import pty
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support.model_server import ModelServer
from tests.support.model_steps import Call, Say
from tests.transfer.conftest import CLAUDE_ID, SECRET, export, watched_folder, write_claude
from tests.ui.driver import running, write_config
from zsx.core import events as ev
from zsx.core.errors import ZsxError
from zsx.core.masking import Masker
from zsx.core.values import Text, ToolCall
from zsx.sessions.transfer import markdown, page
from zsx.sessions.transfer.exporting import exported, save
from zsx.sessions.transfer.story import Story, Strand

PIECES = [
    *(
        "```",
        "````",
        "~~~",
        "`",
        "\n",
        "\n\n",
        "\r",
        "  ",
        "    ",
        "- ",
        "> ",
        "|",
        "\n-|-\n",
        "\\",
        "a",
        "#",
        '"',
    ),
    *(
        "<script>x</script>",
        "<!--",
        "<pre>",
        "</details>",
        "<img src=//x.test onerror=x>",
        "\x1b[2J",
        "```py\n",
    ),
    *("![x](https://x.test/i.png)", "![x]", "[x]: https://x.test", "[x](javascript:x)", "<javascript:x>"),
    "[x](JaVa&#83;cript:x)",
]
hostile = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)


def story_of(text, other):
    call = ToolCall("1", text, {"command": text, other: text, "content": f"{other}\n"})
    events = [
        ev.UserMessage(text),
        ev.AssistantMessage((Text(other), Text(text), call)),
        ev.ToolResult("1", text, other, path=text, diff=text, subagent=other),
        ev.SystemNote(text, other, text),
        ev.UserMessage("the last word"),
    ]
    strand = Strand(text, text, text, lambda: ((1, event) for event in events), other)
    return Story(strand, [strand._replace(id=other)], text, text, text)


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.seen, self.open = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.seen.append((tag, dict(attributes)))
        self.open += [] if tag in ("meta", "br", "hr") else [tag]

    def handle_endtag(self, tag):
        assert tag in ("br", "hr") or self.open.pop() == tag


def assert_harmless(html):
    tags = Tags(html)
    assert tags.open == []
    for tag, attributes in tags.seen:
        assert tag not in ("script", "img", "link", "iframe")
        assert not any(name.startswith(("on", "src")) for name in attributes)
        assert not attributes.get("href", "").lower().startswith("javascript")
    assert "\x1b" not in html


@given(hostile, hostile)
def test_no_text_breaks_out_of_the_markdown(text, other):
    reader = MarkdownIt("commonmark").enable("table")
    reader.validateLink = lambda url: True
    html = reader.render("".join(markdown.written(story_of(text, other))))
    assert_harmless(html)
    assert html.count("\n<p>the last word</p>\n") == 2


@given(hostile, hostile)
def test_no_text_breaks_out_of_the_page(text, other):
    assert_harmless("".join(page.written(story_of(text, other))))


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("**Use** `List<T>`:\n\n```html\n<b>x</b>\n```", "**Use** `List<T>`:\n\n```html\n<b>x</b>\n```"),
        ("A <b> and `<i>`\n```py\nx <y", "A \\<b> and `<i>`\n```py\nx <y\n```"),
    ],
)
def test_markdown_in_a_reply_stays_markdown(text, written):
    assert markdown.prose(text) == written


@pytest.mark.parametrize("format", ["md", "html", "jsonl"])
def test_every_format_holds_the_whole_session_with_its_subagent(rig, worked, format):
    text = export(rig.sessions, worked, format)
    for part in ("Think first.", "On it.", "+x = 1", "Write b", "+y = 2", "Wrote b.", "Both are there."):
        assert part in text


def test_the_page_folds_tools_colours_diffs_and_shows_usage(rig, worked):
    html = export(rig.sessions, worked, "html")
    assert '<details class="aside tool">' in html and '<span class="add">+x = 1' in html
    assert f"<td>Total</td><td>{rig.sessions.runtime(worked).usage.total.input:,}</td>" in html


def test_secrets_are_masked_in_every_field_unless_told_otherwise(rig):
    calls = (
        Call("write", path="a.env", content=f"A={SECRET}\n"),
        Call("bash", command="echo DB_PASSWORD=hunter2"),
    )
    rig.turn(
        f"{'use this key, please: ':<30}{SECRET} now", Say(SECRET, *calls, reasoning=SECRET), Say("Done.")
    )
    for format in ("md", "html", "jsonl"):
        text = export(rig.sessions, rig.session, format, masker := Masker())
        assert SECRET[13:21] not in text and "hunter2" not in text and masker.count == 2
    assert "Masked 2 likely secrets" in rig.zsx("export", rig.session)[1]
    out, err = rig.zsx("export", rig.session, "--no-mask")
    assert SECRET in out and err == ""


def test_a_watched_session_is_exported_by_its_agents_id(rig):
    write_claude(watched_folder())
    found = rig.json("export", CLAUDE_ID[:8])
    assert (found["format"], found["masked"]) == ("md", 0)
    assert "Look, Claude" in found["text"] and "Look, a1" in found["text"]


def test_a_transcript_that_goes_meanwhile_leaves_no_file(rig):
    path = write_claude(watched_folder())
    pieces = exported(rig.sessions, rig.sessions.find(CLAUDE_ID), "md", None)
    path.unlink()
    with pytest.raises(ZsxError, match="changed or went"):
        save(pieces, rig.project / "out.md", replacing=False)
    assert list(rig.project.iterdir()) == []


def test_a_file_is_private_takes_its_format_from_its_name_and_is_replaced_only_on_request(rig, worked):
    path = rig.project / "out.JSONL"
    assert rig.json("export", worked, "-o", path.name)["path"] == str(path)
    assert json.loads(path.read_text().split("\n")[0])["format"] == "zsx-session"
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_text("mine")
    assert "--yes" in rig.zsx("export", worked, "-o", path.name, status=2)[1]
    ours, theirs = pty.openpty()
    os.write(ours, b"n\n")
    rig.zsx("export", worked, "-o", path.name, status=130, stdin=theirs)
    os.close(ours), os.close(theirs)
    assert path.read_text() == "mine"
    rig.zsx("export", worked, "-o", path.name, "--format", "html", "--yes")
    assert path.read_text().startswith("<!doctype html>")


def test_only_a_plain_file_is_replaced(rig):
    os.mkfifo(pipe := rig.project / "pipe")
    for path, complaint in (
        (pipe, "not a plain file"),
        (rig.project, "a folder"),
        (pipe / "x", "Cannot write"),
    ):
        with pytest.raises(ZsxError, match=complaint):
            save(["text"], path, replacing=True)
    assert pipe.is_fifo()


async def test_the_app_exports_beside_earlier_exports_and_asks_before_it_replaces(folders, project):
    with ModelServer() as server:
        write_config(folders, server)
        server.script(Say("Here it is."))
        async with running(folders, project) as ui:
            await ui.send(f"Take {SECRET}")
            await ui.see("Here it is.")
            name = f"zsx-{ui.app.desk.session.id[:8]}"
            for file in (f"{name}.html", f"{name}-2.html"):
                await ui.send("/export html")
                await ui.see(f"Exported to ./{file} · 1 likely secret masked")
            (project / "mine.md").write_text("mine")
            await ui.send("/export mine.md")
            await ui.see("Replace it?")
            assert (project / "mine.md").read_text() == "mine"
            await ui.press("y")
            await ui.see("Exported to ./mine.md")
            assert "Take [masked]" in (project / "mine.md").read_text()
            await ui.send("/export no/such.md")
            await ui.see("Cannot write")
