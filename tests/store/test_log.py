import sqlite3
import subprocess
import sys
from contextlib import closing, nullcontext
from types import SimpleNamespace

import pytest

from zsx.core import events as ev
from zsx.core.errors import UsageError, ZsxError
from zsx.core.values import ToolCall
from zsx.store import database
from zsx.store.checkpoints import load_runtime
from zsx.store.database import StoreError
from zsx.store.journal import Journal
from zsx.store.log import END, Log

WRITER = """
import itertools, sys
from pathlib import Path
from zsx.core.events import SessionStarted, UserMessage
from zsx.store.log import Log
log, name = Log(Path(sys.argv[1])), sys.argv[2]
log.append("shared", [SessionStarted("/p", "a/b")])
for number in range(int(sys.argv[3])):
    print(log.append("shared", [UserMessage(f"{name} {number}")] * 2)[-1].seq, flush=True)
"""


def writer(path, name, batches):
    return subprocess.Popen([sys.executable, "-c", WRITER, path, name, str(batches)], stdout=subprocess.PIPE)


def prompts(log, stream="s"):
    return [record.event.text for record in log.read(stream, only=[ev.UserMessage])]


@pytest.mark.prevents("no disk space")
def test_a_full_database_takes_all_of_a_batch_or_none_and_says_why(log):
    log.append("s", [ev.UserMessage("before")])
    log.database.rows("PRAGMA max_page_count = 1")  # never goes below the present size
    with pytest.raises(StoreError, match=r"zsx\.db: the disk is full\. Free some disk space"):
        log.append("s", [ev.UserMessage("fits"), ev.UserMessage("x" * 100_000)])
    assert [record.seq for record in log.append("s", [ev.UserMessage("after")])] == [3]
    assert prompts(log) == ["before", "after"]


@pytest.mark.prevents("locked database")
@pytest.mark.parametrize("held_s", [6, 15, 600])
def test_a_write_outwaits_another_programs_lock_or_says_who_is_in_the_way(log, monkeypatch, held_s):
    """The clock is one that only the pauses move."""
    pauses = []

    def sleep(seconds):
        pauses.append(seconds)
        if sum(pauses) >= held_s:
            other.rollback()

    monkeypatch.setattr(database, "time", SimpleNamespace(monotonic=lambda: sum(pauses), sleep=sleep))
    with closing(sqlite3.connect(log.database.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with (
            pytest.raises(StoreError, match="Close the program that holds it")
            if held_s > 60
            else nullcontext()
        ):
            log.append("s", [ev.UserMessage("patient")])
    assert prompts(log) == ([] if held_s > 60 else ["patient"])


def test_events_cannot_be_changed(log):
    with pytest.raises(StoreError, match="append-only"):
        log.database.rows("UPDATE events SET at = 0")


def test_paging_in_both_directions_skips_what_is_no_message(log):
    log.append(
        "s", [event for number in range(1100) for event in (ev.UserMessage(str(number)), ev.TurnStarted())]
    )
    assert [record.seq for record in log.read("s")] == list(range(1, 2202))
    assert [record.seq for record in log.read("s", 3, 5)] == [4, 5]
    assert [record.event.text for record in log.messages_before("s", END, 2)] == ["1098", "1099"]
    assert [record.seq for record in log.messages_before("s", 6, 9)] == [2, 4]
    assert [record.seq for record in log.messages_after("s", 4, 2)] == [6, 8]


def test_processes_that_make_and_write_one_log_together_lose_nothing(folders):
    writers = [writer(folders.database, name, 40) for name in "abc"]
    assert [(process.communicate(), process.returncode)[1] for process in writers] == [0, 0, 0]
    with closing(Log(folders.database)) as log:
        assert [record.seq for record in log.read("shared")] == list(range(1, 244))
        texts = prompts(log, "shared")
    assert texts[::2] == texts[1::2]
    for name in "abc":
        assert [text for text in texts[::2] if text[0] == name] == [f"{name} {n}" for n in range(40)]


def test_all_that_a_killed_writer_confirmed_is_there_in_whole_batches(folders):
    with writer(folders.database, "a", 10**9) as process:
        confirmed = [process.stdout.readline() for _ in range(50)]
        process.kill()
        confirmed += process.stdout.readlines()
    with closing(Log(folders.database)) as log:
        seqs = [record.seq for record in log.read("shared")]
        assert seqs[-1] >= int(confirmed[-1]) and len(seqs) == seqs[-1] and len(seqs) % 2 == 1
        assert log.database.damage() == []


@pytest.mark.prevents("invalid Unicode")
def test_awkward_text_is_stored_as_valid_utf8_and_given_back_as_it_will_be_read(log):
    call = ev.AssistantMessage((ToolCall("1", "read", {"path": "a\udcff"}),))
    records = log.append("s", [ev.UserMessage("half \ud83d\u2028\x85\0'; --"), call])
    assert records == list(log.read("s", 1))
    assert prompts(log) == ["half \ufffd\u2028\x85\0'; --"]
    log.save_draft("s", "\ud83d")
    assert log.drafts() == {"s": "\ufffd"}


@pytest.mark.parametrize(
    ("tag", "body"),
    [("user_message", b'{"type": "user_mess\xff'), ("of_the_future", b'{"type": "of_the_future"}')],
)
def test_an_unreadable_event_is_shown_in_its_place(log, folders, tag, body):
    with closing(sqlite3.connect(folders.database)) as sql, sql:
        sql.execute("INSERT INTO events VALUES (NULL, 's', 2, 0, ?, ?)", (tag, body))
        sql.execute("UPDATE streams SET head = 2")
    log.append("s", [ev.UserMessage("later")])
    damaged, later = load_runtime(log, "s").messages
    assert "Event 2 cannot be read" in damaged.event.message and later.event.text == "later"
    assert log.messages_before("s", END, 9) == [damaged, later]


def test_removal_takes_the_subagents_and_leaves_other_sessions(log):
    log.append("child", [ev.SessionStarted("/p", "a/b", owner="s"), ev.UserMessage("a task")])
    log.append("other", [ev.SessionStarted("/p", "a/b"), ev.UserMessage("kept")])
    log.save_draft("s", "unsent")
    assert log.recent_prompts(9) == ["kept"]
    log.remove("s")
    assert (log.database.rows("SELECT DISTINCT stream FROM events"), log.drafts()) == ([("other",)], {})
    with pytest.raises(UsageError, match="no longer exists"):
        log.append("s", [ev.UserMessage("too late")])


@pytest.mark.prevents("rival workers")
def test_a_journal_folds_in_what_others_wrote_meanwhile(log):
    published = []
    journal = Journal(log, "s", published.append)
    log.append("s", [ev.SessionRenamed("theirs")])
    journal.record(ev.UserMessage("mine"))
    assert (journal.state.title, [record.seq for record in published]) == ("theirs", [2, 3])


def test_only_the_user_can_read_the_log(log, folders):
    modes = {path.name: path.stat().st_mode & 0o777 for path in (folders.data, *folders.data.iterdir())}
    assert modes == {"zsx": 0o700, "zsx.db": 0o600, "zsx.db-wal": 0o600, "zsx.db-shm": 0o600}


def test_a_repeated_key_gives_the_first_result_and_adds_nothing(log):
    batch = [ev.UserMessage("a"), ev.DataPut("ticket", "7")]
    first = log.append("s", batch, key="k")
    log.append("s", [ev.UserMessage("b")])
    assert log.append("s", batch, key="k") == first and len(list(log.read("s"))) == 4
    with pytest.raises(ZsxError, match="used for something else"):
        log.append("s", batch[:1], key="k")


def test_an_append_can_depend_on_the_head(log):
    log.append("s", [ev.UserMessage("a")], if_head=1)
    with pytest.raises(ZsxError, match="gone on meanwhile"):
        log.append("s", [ev.UserMessage("b")], if_head=1)
    assert len(list(log.read("s"))) == 2


def test_a_process_that_exits_with_the_log_open_is_its_tenant_to_the_last(folders):
    program = """
import atexit, fcntl, sys
atexit.register(lambda: print(Tenancy(path).take(fcntl.LOCK_EX)))
from pathlib import Path
from zsx.store.log import Log
from zsx.store.tenancy import Tenancy
log = Log(path := Path(sys.argv[1]))
"""
    assert subprocess.check_output([sys.executable, "-c", program, folders.database], text=True) == "False\n"
