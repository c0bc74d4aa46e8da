from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.search.transcripts import Transcript, search, snippets
from tests.support.model_steps import Call
from zsx.core import events as ev
from zsx.core.values import ToolCall
from zsx.sessions.searching.finding import find
from zsx.sessions.searching.indexing import catch_up, text_index
from zsx.store.joints import joints_of, may_have, packed_joints
from zsx.store.phrases import Phrase, flattened

MATCHES = {
    "foo_bar()": "foo_bar()",
    '"': '"',
    "%": "%",
    "a.b/c": "a.b/c",
    "x OR y": "x OR y",
    "NEAR(a": "NEAR(a",
    "col:^v*": "col:^v*",
    "'; --": "'; --",
    "`": "`",
    "数": "数",
    "据库": "据库",
    "数据库连接": "数据库连接",
    "🎉": "🎉",
    "OO_BA": "oo_ba",
    "ПРИВЕТ": "привет",
    "STRASSE 5": "Straße 5",
    "cafe\u0301": "café",
    "two   lines": "two lines",
    "run make now": "run `make` now",
}


def test_any_text_is_taken_literally_in_any_case(sessions):
    Transcript("a").prompt(
        'Straße 5: foo_bar() "50%" a.b/c x OR y NEAR(a col:^v* \'; --'
        " 数据库连接 🎉 привет café two\nlines run `make` now"
    )
    Transcript("b").prompt("fooXbar 50 aXb/c x y near a 连库")
    found = {text: [hit.snippet.match for hit in search(sessions, text)] for text in MATCHES}
    assert found == {text: [match] for text, match in MATCHES.items()}
    assert [text for text in ("y OR x", "f_o", "库据", "fo*", "zq", "~") if search(sessions, text)] == []


def test_it_finds_what_a_plain_scan_finds(sessions, monkeypatch):
    monkeypatch.setattr("zsx.store.text_index._CHUNK", 40)
    letters = st.text('abAß中"%_(*` \n\x01', min_size=1, max_size=12)
    said = []

    @given(st.lists(letters, max_size=4), letters, st.integers(1, 60))
    def check(texts, wanted, limit):
        stream = f"s{len(said)}-{len(sessions.log.streams())}"
        said.extend(
            sessions.log.append(stream, [ev.SessionStarted("/", "m"), *map(ev.UserMessage, texts)])[1:]
        )
        catch_up(sessions, index)
        for text in filter(flattened, (wanted[:1], wanted[:2], wanted[:4], *texts)):
            phrase = Phrase(text)
            spans = {(r.at, r.session, r.seq): phrase.span(flattened(r.event.text)) for r in said}
            assert all(
                spans[r.at, r.session, r.seq] for r in said if phrase.folded in r.event.text.casefold()
            )
            expected = sorted(filter(spans.get, spans), reverse=True)[:limit]
            assert [(hit.at, hit.thread, hit.seq) for hit in find(sessions, index, phrase, limit)] == expected

    with closing(text_index(sessions.watched)) as mending:
        index = mending.run(lambda index: index)
        check()
    assert len(said) > 50


def test_prompts_replies_commands_and_paths_are_found_once_each_and_output_is_not(sessions):
    transcript = Transcript("a").prompt("the kiwi prompt").reply("a kiwi reply")
    transcript.call("Bash", "kiwi output", command="make kiwi").call("Read", "text", file_path="/src/kiwi.py")
    transcript.call("Grep", "", pattern="seed", path="kiwi/").call("Bash", command="sleep kiwi")
    expected = [
        ("command", "sleep kiwi"),
        ("tool", "seed kiwi/"),
        ("path", "/src/kiwi.py"),
        ("command", "make kiwi"),
        ("reply", "a kiwi reply"),
        ("prompt", "the kiwi prompt"),
    ]
    assert [(hit.kind, "".join(hit.snippet)) for hit in search(sessions, "kiwi")] == expected
    transcript.result("done")
    assert snippets(sessions, "kiwi") == [text for _, text in expected]


def test_subagents_and_own_sessions_are_found_under_their_session(rig):
    parent = Transcript("a").prompt("go")
    Transcript("a", subagent="x1").prompt("dig").reply("a buried plum")
    rig.script("An own plum.", when="child")
    own = rig.turn("go", Call("task", prompt="child"), "Done.")
    mine, theirs = search(rig.sessions, "plum")
    assert (mine.session.id, mine.thread) == (own.id, *own.subagents)
    assert (theirs.session.id, theirs.thread) == (parent.id, *theirs.session.subagents)
    for hit in (mine, theirs):
        assert "plum" in next(rig.sessions.read(hit.thread, hit.seq - 1)).event.text


@pytest.mark.parametrize("filler", ["word ", "字"])
def test_a_snippet_is_the_matchs_surroundings(sessions, filler):
    Transcript("a").prompt(f"{filler * 9000}NEEDLE\x1b[31m {filler * 9000}")
    ((before, match, after),) = (hit.snippet for hit in search(sessions, "needle"))
    assert (before[0], match, after[:2], after[-1]) == ("…", "NEEDLE", f" {filler[0]}", "…")
    assert before.endswith(filler) and len(before + after) < 250


def test_an_edit_is_found_once_by_either_spelling_of_its_path(sessions):
    call = ToolCall("c", "edit", {"path": "src/kiwi.py"})
    result = ev.ToolResult("c", "edit", "", subject="src/kiwi.py", path="/code/shop/src/kiwi.py")
    sessions.log.append("own", [ev.SessionStarted("/", "m"), ev.AssistantMessage((call,)), result])
    assert snippets(sessions, "kiwi") == ["src/kiwi.py"]
    assert snippets(sessions, "shop/src") == ["/code/shop/src/kiwi.py"]


@given(st.text("ab中 \n", min_size=20, max_size=80), st.integers(0, 20), st.integers(0, 80))
def test_no_part_of_a_text_is_sieved_out_by_its_joints(text, start, length):
    wanted = joints_of(text[start : start + length].encode())
    assert not wanted or may_have(packed_joints(text.encode()), wanted)
