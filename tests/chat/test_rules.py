"""Routing, escaping, splitting, phrases and settings."""

import json
import re
import string
from contextlib import closing
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support.lark_service import FakeLark, elements
from zsx.config.lark import LarkSettings
from zsx.config.settings import parse_settings
from zsx.config.toml_files import ConfigError
from zsx.core.values import AttentionKind, Choice, Outcome, Status
from zsx.remote.chat.phrases import PHRASES
from zsx.remote.chat.prose import blocks_of, spread
from zsx.remote.chat.routing import goes_on_with, thread_of
from zsx.remote.chat.service import Block, Card, Incoming, Place, Unsent, Withdrawn
from zsx.remote.lark import service
from zsx.remote.lark.drawing import content_of, fits
from zsx.store.chats import Asker, Chats
from zsx.store.log import Log

PIECES = (
    *("<at id=all></at>", "<AT user_id='ou_1'>", "<", "at ", "@all", "<a href='https://b'>a</a>", "<font>"),
    *("[a]", "(https://b)", "![a](img_1)", "[a]: https://b", "<https://b>", "&#60;", "&lt;"),
    *("|a|\n|-|\n", "`", "```", "~~~", "\n", "\n\n", "    ", "> ", "- ", "\\", '"', "字"),
)
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@given(texts)
def test_no_text_can_mention_link_or_show_an_image(text):
    blocks = (*blocks_of(text), *(Block(kind, text, text) for kind in ("markdown", "code", "plain", "aside")))
    content = content_of(Card(blocks, text, text, mention=text))
    assert not re.search(r"(?i)<\s*/?at\b|@all\b", content)
    for element in elements(json.loads(content)):
        for token in MarkdownIt().parse(element["content"]) if element["tag"] == "markdown" else ():
            kinds = {each.type for each in (token, *(token.children or ()))}
            assert not kinds & {"html_block", "html_inline", "link_open", "image"}


@given(texts, st.integers(1, 30))
def test_a_split_keeps_every_character_in_order(text, room):
    def is_small(card):
        return sum(len(block.text) for block in card.blocks) <= room

    cards = list(spread(blocks := blocks_of(text), is_small))
    assert all(map(is_small, cards))
    assert "".join(block.text for card in cards for block in card.blocks) == "".join(b.text for b in blocks)


def test_code_stays_as_it_is_and_many_blocks_take_several_cards():
    code = "if a<b: c[1:](d) &lt;"
    cards = list(spread(blocks_of(f"Try:\n~~~py\n{code}\n~~~\n" * 150), fits))
    assert len(cards) == 5 and json.dumps(f"```py\n{code}\n```") in content_of(cards[0])


def test_a_card_holds_four_tables_at_most_and_none_loses_its_heading():
    table = "| a | b |\n|:--|--:|\n| 1 | 2 |"
    cards = list(spread(blocks_of(f"Results\n{table}\n\n---\n\n" * 9), fits))
    assert [sum(block.text.count(table) for block in card.blocks) for card in cards] == [4, 4, 1]


@pytest.mark.parametrize(("code", "quoting"), [(230071, True), (230072, True), (230111, False)])
def test_a_message_that_takes_no_thread_or_no_reply_is_still_answered(code, quoting):
    lark = FakeLark()
    asked = lark.message("Hello")["message"]["message_id"]

    def call(method, path, body):
        is_refused = body.get("reply_in_thread") if quoting else path.endswith("/reply")
        return service.Response({"code": code} if is_refused else lark.answer(method, path, body))

    card = Card((Block("plain", "Hi"),))
    id = service.LarkService(LarkSettings(), call).post(Place("oc_direct", asked, True), card, "key")
    assert [(each.id, each.text, each.quoting == asked) for each in lark.posted] == [(id, "Hi", quoting)]


@pytest.mark.parametrize(("code", "error"), [(230027, Unsent), (230019, Withdrawn)])
def test_a_post_waits_for_a_missing_scope_but_not_for_a_deleted_topic(code, error):
    lark = service.LarkService(LarkSettings(), lambda *_: service.Response({"code": code}))
    with pytest.raises(error):
        lark.post(Place("oc_group", "om_1", True), Card(()), "key")


def test_routing(folders):
    # Messages with the same letter share a session.
    messages = [
        ("a", "app", Incoming("m1", "dm", "direct", "u", "")),
        ("a", "app", Incoming("m2", "dm", "direct", "u", "", root="m1", thread="t1")),
        ("a", "app", Incoming("m3", "dm", "direct", "u", "", thread="t1")),
        ("a", "app", Incoming("m4", "dm", "direct", "u", "", root="m1")),
        ("b", "app", Incoming("m5", "dm", "direct", "u", "")),
        ("c", "other", Incoming("m6", "dm", "direct", "u", "", root="m1")),
        ("d", "app", Incoming("m7", "group", "group", "u", "")),
        ("d", "app", Incoming("m8", "group", "group", "v", "", root="m7")),
        ("e", "app", Incoming("m9", "group", "group", "u", "", root="m7", thread="t1")),
        ("e", "app", Incoming("m10", "group", "group", "v", "", thread="t1")),
        ("f", "app", Incoming("m11", "topics", "topics", "u", "")),
        ("f", "app", Incoming("m12", "topics", "topics", "u", "", root="m11")),
        ("g", "app", Incoming("m13", "topics", "topics", "u", "", thread="t2")),
    ]
    with closing(Log(folders.database)) as log:
        chats, ids, unbidden = Chats(log.database), [], []
        for _, app, message in messages:
            thread = thread_of(chats, app, message)
            unbidden += [message.id] * goes_on_with(message, thread)
            ids.append(chats.keep(thread, message.id, Asker(message.id, "u"), b""))
    assert [string.ascii_lowercase[id - 1] for id in ids] == [letter for letter, *_ in messages]
    assert unbidden == ["m2", "m3", "m4", "m10", "m12"]


def test_a_busy_chat_waits_its_turn_and_another_does_not(monkeypatch):
    monkeypatch.setattr(service.time, "monotonic", lambda: 100.0)
    monkeypatch.setattr(service.time, "sleep", (waits := []).append)
    pace = service._Pace(2)
    for chat in "aaaaab":
        pace.wait(chat)
    assert waits == [0, 0, 1, 1, 2, 0]


def test_both_languages_have_every_phrase():
    english, chinese = (
        {key: re.findall(r"\{\w+\}", text) for key, text in each.items()} for each in PHRASES.values()
    )
    assert english == chinese and all(not text.isascii() for text in PHRASES["zh"].values())


def test_every_state_of_a_session_has_a_phrase():
    states = {*get_args(Status), *get_args(Outcome), *get_args(AttentionKind)}
    assert states | {f"after_{choice}" for choice in get_args(Choice)} <= PHRASES["en"].keys()


def test_wrong_settings_are_named(folders):
    for line in (
        'domain = "http://lark.test"',
        'app_secret_env = "s3cr3t"',
        'users = ["me"]',
        'language = "fr"',
    ):
        with pytest.raises(ConfigError, match=f"lark.{line.split()[0]}"):
            parse_settings(f"[lark]\n{line}", folders.config_file)
