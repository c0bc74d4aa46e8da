import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.lessons.helpers import DAY, next_prompt, remember, seed
from tests.support.model_server import Call, Say
from tests.support.rig import until
from tests.support.strategies import values_of
from zsx.agent.lessons import LessonBook
from zsx.core.errors import UsageError
from zsx.core.lesson_words import says_the_same
from zsx.core.values import LessonCounts, LessonKind, LessonTrust
from zsx.sessions.watcher import Watcher
from zsx.store.log import Log, now_ms


@pytest.fixture
def tree(project, need):
    (project / "Makefile").write_text("lint:")
    git = [need("git"), "-C", project, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for command in ("init", "add .", "commit -m first", "worktree add ../tree"):
        subprocess.run([*git, *command.split()], check=True, capture_output=True)
    return project.parent / "tree"


def test_a_lesson_is_counted_once_and_reaches_the_next_session(rig):
    state = rig.turn("go", Say(remember("Run make lint."), remember("Always run `make lint`")), "Done.")
    assert state.lessons == LessonCounts(total=1, project=1, active=1, unverified=1)
    assert "project, unverified] Run make lint." in next_prompt(rig)


def test_a_replaced_lesson_links_to_its_replacement_and_leaves_the_prompt(rig, book):
    old = book.add("Use npm.", "project")
    rig.turn("go", remember("Use pnpm.", replaces=old.id), "Done.")
    new, old = book.lessons()
    assert (old.status, old.replaced_by) == ("contradicted", new.id)
    assert "Use pnpm." in next_prompt(rig) and "Use npm." not in rig.requests[-1].system


def test_a_model_cannot_replace_or_revive_what_the_user_wrote(rig, book):
    kept = book.add("Use tabs.", "user", trust="human")
    book.retire(book.add("Use CVS.", "user", trust="human").id)
    before = book.lessons()
    rig.turn("go", Say(remember("Use spaces.", replaces=kept.id), remember("Use CVS.")), "Done.")
    assert book.lessons() == before and all("Tell them" in output for output in rig.outputs())


def test_a_lesson_goes_stale_when_a_file_that_it_cites_changes(rig, project, book):
    (project / "Makefile").write_text("lint:")
    (project.parent / "outside").touch()
    lessons = remember("Run make lint.", cites=["Makefile"]), remember("Other.", cites=["../outside"])
    rig.turn("go", Say(*lessons), "Done.")
    assert "not a file in this repository" in rig.outputs()[1] and "Run make lint." in next_prompt(rig)
    (project / "Makefile").write_text("check:")
    assert "Run make lint." not in next_prompt(rig) and rig.settle().lessons.stale == 1
    book.verify(book.lessons()[0].id)
    assert "verified] Run make lint." in next_prompt(rig)


def test_lessons_span_worktrees_and_only_the_user_sends_one_further(rig, book, tree):
    book.add("planted", "user")
    assert book.confirm(book.add("reviewed", "user").id).trust == "verified"
    book.add("local", "project", trust="human")
    everywhere = book.verify(book.add("everywhere", "user").id)
    assert rig.sessions.lessons(tree).lessons() == book.lessons()
    elsewhere = rig.sessions.lessons(tree.parent)
    assert elsewhere.lessons() == [everywhere] and elsewhere.counts().total == 1
    assert elsewhere.add("Everywhere!", "project") == everywhere
    with pytest.raises(UsageError, match="only they can"):
        elsewhere.add("nowhere", "project", replaces=everywhere.id)
    assert "reviewed" not in next_prompt(rig, tree.parent) and "] everywhere" in rig.requests[-1].system


def test_a_lesson_is_stale_only_where_and_while_its_file_differs(rig, book, tree):
    lesson, other = book.add("Run make lint.", "project", cites=["Makefile"]), rig.sessions.lessons(tree)
    for content, status in (("check:", "stale"), ("lint:", "active"), (None, "stale")):
        (tree / "Makefile").write_text(content) if content else (tree / "Makefile").unlink()
        for each in (other, book):
            each.mark_stale()
        assert (other.find(lesson.id).status, book.find(lesson.id).status) == (status, "active")
        assert (other.counts().stale, len(other.matches("lint"))) == ((1, 0) if status == "stale" else (0, 1))
    assert other.find(lesson.id).reason == "Makefile has changed."
    (tree / "Makefile").write_text("lint: more")
    other.verify(lesson.id)
    for each in (other, book):
        each.mark_stale()
        assert each.find(lesson.id).status == "active"


def test_files_are_read_only_when_touched(book, project, monkeypatch):
    monkeypatch.setattr("zsx.agent.lessons.files._SETTLED_NS", 0)
    (project / "a").write_text("one")
    lesson = book.add("About a.", "project", cites=["a"])
    book.mark_stale()
    with monkeypatch.context() as patch:
        patch.delattr("hashlib.file_digest")
        book.mark_stale()
    (project / "a").write_text("three")
    book.mark_stale()
    assert book.find(lesson.id).why_stale == "changed"


def test_a_turn_that_edits_a_cited_file_ends_with_the_lesson_stale(rig, book, project):
    (project / "a").write_text("one")
    lesson = book.add("About a.", "project", cites=["a"])
    state = rig.turn("go", Call("bash", command="echo two > a"), "Done.")
    assert (state.lessons.stale, state.lessons_given) == (1, (lesson.id,))
    assert rig.turn("more", "Done.").lessons_given == () and "About a." not in rig.requests[-1].system


def test_an_unused_lesson_goes_stale_and_being_given_is_use(rig, book):
    (old,), (young,) = seed(rig, ["Old."], days_ago=29), seed(rig, ["Young."], days_ago=27)
    rig.configure(lessons={"stale_after_days": 0})
    book.mark_stale()
    assert book.counts().stale == 0
    rig.configure(lessons={"stale_after_days": 28})
    assert rig.turn("go", "Done.").lessons_given == (young,) and book.find(old).why_stale == "unused"
    assert book.find(young).used_at > now_ms() - DAY
    version = book.version
    rig.turn("more", "Done.")
    assert book.version == version and book.add("old", "project").id == old and book.counts().stale == 0


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("Run make lint before committing.", "Before you commit, always run `make lint`.", True),
        ("Use pnpm to install packages", "In this repo we use pnpm for installing packages.", True),
        ("Never edit the lock file.", "Don't edit the lock file", True),
        (
            "Run the unit tests with pytest in docker",
            "Run the unit tests with pytest in docker locally",
            True,
        ),
        ("Use X.", "Never use X.", False),
        (
            "Run the unit tests with pytest in docker",
            "Do not run the unit tests with pytest in docker",
            False,
        ),
        ("Run the unit tests with pytest in docker", "Run the slow tests with pytest in docker", False),
        ("Use tabs, not spaces.", "Use spaces, not tabs.", False),
        ("Lint before you test.", "Lint after you test.", False),
        ("Lint before you test.", "Test before you lint.", False),
        ("Use Python 3.11.", "Use Python 3.12.", False),
        ("Write it in C.", "Write it in C++.", False),
        ("Keep the cache on.", "Keep the cache off.", False),
        ("Copy a to b.", "Copy a from b.", False),
        ("Use git branch -d.", "Use git branch -D.", False),
        ("Use plan A.", "Use plan I.", False),
        ("Die Tests laufen immer im Container", "Die Tests laufen nicht immer im Container", False),
    ],
)
def test_only_lessons_that_say_the_same_merge(book, one, other, is_same):
    assert says_the_same(one, other) == says_the_same(other, one) == is_same
    assert (book.add(one, "project").id == book.add(other, "project").id) == is_same


def test_a_model_leaves_alone_all_that_is_the_users(book):
    human = book.add("Use tabs.", "project", trust="human")
    retired = book.retire(book.add("Use CVS.", "project").id)
    wrong = book.add("Use npm.", "project")
    book.add("Use pnpm.", "project", trust="human", replaces=wrong.id)
    before = book.lessons()
    assert book.add("Always use tabs", "user") == human == book.confirm(human.id)
    for attempt in (
        lambda: book.contradict(human.id),
        lambda: book.contradict(retired.id),
        lambda: book.confirm(retired.id),
        lambda: book.add("use CVS", "project"),
        lambda: book.add("use npm", "project"),
        lambda: book.add("Use git.", "project", replaces=retired.id),
    ):
        with pytest.raises(UsageError, match=r"only the"):
            attempt()
    assert book.lessons() == before


def test_the_user_edits_finds_and_forgets(book, project):
    (project / "a.py").touch()
    first, second = (
        book.add("One thing.", "project", cites=["a.py"]),
        book.add("See a.py first.", "reference"),
    )
    book.add("Unrelated.", "project")
    assert {lesson.id for lesson in book.about([str(project / "a.py")], 5)} == {first.id, second.id}
    edited = book.edit(first.id[:7], "See a.py first", "feedback")
    assert (edited.trust, edited.kind, list(edited.cites)) == ("human", "feedback", ["a.py"])
    assert book.find(second.id).replaced_by == first.id and book.about(["a.py"], 5) == []
    book.forget(first.id)
    for id, words in ((first.id, "no lesson"), ("", "no lesson"), ("l", "2 lessons have")):
        with pytest.raises(UsageError, match=words):
            book.find(id)


def test_a_secret_is_neither_stored_nor_echoed(rig, book, monkeypatch):
    monkeypatch.setenv("LOCAL_KEY", "plainwordsonly")
    rig.use_key("LOCAL_KEY")
    lesson = book.add("Harmless.", "project")
    for secret in ("ghp_" + "a1B2" * 9, "plainwordsonly", "plainwords\u200bonly"):
        for attempt in (
            lambda text: book.add(f"Log in with {text}.", "project", trust="human"),
            lambda text: book.add("Log in.", "project", cites=[text.replace("\u200b", "")]),
            lambda text: book.add("Log in.", "project", replaces=text),
            lambda text: book.edit(lesson.id, text),
            lambda text: book.contradict(lesson.id, text),
        ):
            with pytest.raises(UsageError) as error:
                attempt(secret)
            assert secret[:10] not in str(error.value)
    rig.turn("go", remember("The key is plainwordsonly."), "Done.")
    assert "seems to hold a secret" in rig.outputs()[0] and book.lessons() == [lesson]


WRITER = """
import sys
from pathlib import Path
from zsx.agent.lessons import LessonBook
from zsx.store.log import Log
book = LessonBook(Log(Path(sys.argv[1])), Path.cwd())
print(flush=True)
sys.stdin.read()
for n in range(25):
    book.add(f"Shared fact {n}.", "project")
    book.add(f"Fact {n} of {sys.argv[2]}.", "project")
"""


def test_processes_that_write_at_once_lose_nothing_and_make_no_twins(rig, book):
    program = [sys.executable, "-c", WRITER, rig.folders.database]
    writers = [rig.spawn(name, program=program, stdin=subprocess.PIPE) for name in "xyz"]
    for step in (lambda writer: writer.stdout.readline(), lambda writer: writer.stdin.close()):
        list(map(step, writers))
    assert [(writer.stderr.read(), writer.wait()) for writer in writers] == [("", 0)] * 3
    assert sorted(lesson.repeats for lesson in book.lessons()) == [0] * 75 + [2] * 25


def test_an_open_app_hears_of_another_process_s_lesson(rig, project):
    state = rig.turn("go", "Done.")
    (watcher := Watcher(rig.sessions, rig.board, lambda: None)).start()
    try:
        with closing(Log(rig.folders.database)) as log, closing(LessonBook(log, project)) as other:
            for total in (1, 2):
                other.add(f"Fact {total}.", "project")
                until(lambda: rig.board.drain().lessons_changed)
                rig.sessions.count_lessons(state)
                assert rig.caught_up().lessons.total == total
    finally:
        watcher.stop()


@pytest.mark.parametrize("harm", ["deleted", "damaged", "of another log"])
def test_the_index_holds_nothing_of_its_own(tmp_path, project, harm):
    def lessons(name, *texts):
        with closing(Log(tmp_path / name)) as log, closing(LessonBook(log, project)) as book:
            for text in texts:
                book.add(text, "project")
            return book.lessons(), book.counts()

    before, index = lessons("zsx.db", "One.", "Two.", "two"), tmp_path / "lessons-index.db"
    if harm == "of another log":
        assert lessons("other.db", "Three.")[1].total == 1
    else:
        index.unlink() if harm == "deleted" else index.write_bytes(b"x" * 5000)
    assert lessons("zsx.db") == before and before[1].total == 2


ACTS = ["add", "replace", "verify", "retire", "confirm", "contradict", "edit", "forget", "touch"]


@settings(max_examples=20)
@given(
    changes=st.lists(
        st.tuples(st.sampled_from(ACTS), st.integers(0, 3), values_of(LessonKind), values_of(LessonTrust))
    )
)
def test_the_counters_are_those_of_the_list_and_each_triple_sums_to_the_total(rig, project, changes):
    folder = Path(tempfile.mkdtemp(dir=project))
    (folder / "file").write_text("0")
    book = rig.sessions.lessons(folder)
    for act, number, kind, trust in changes:
        lessons = book.lessons()
        id = lessons[number % len(lessons)].id if lessons else "none"
        with suppress(UsageError):  # a model's change to the user's lesson
            if act in ("add", "replace"):
                replaces = id if act == "replace" else None
                book.add(
                    f"Fact {number}.", kind, trust=trust, cites=["file"][: number % 2], replaces=replaces
                )
            elif act == "edit":
                book.edit(id, f"Fact {number}.", kind)
            elif act == "touch":
                (folder / "file").write_text(str(number))
            else:
                getattr(book, act)(id)
        book.mark_stale()
        n, lessons = book.counts(), book.lessons()
        words = [word for lesson in lessons for word in ("total", lesson.kind, lesson.status, lesson.trust)]
        assert n == LessonCounts(**{word: words.count(word) for word in words})
        assert n.total == n.user + n.feedback + n.project + n.reference == n.active + n.stale + n.contradicted
        assert n.total == n.human + n.verified + n.unverified
