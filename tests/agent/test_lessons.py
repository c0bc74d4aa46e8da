import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.model_server import Call, Say
from tests.support.strategies import values_of
from zsx.core.errors import UsageError
from zsx.core.values import LessonCounts, LessonKind, LessonTrust


def remember(text, kind="project", **arguments):
    return Call("remember", text=text, kind=kind, **arguments)


def next_prompt(rig, cwd=None):
    rig.start(cwd=cwd)
    rig.turn("hello", "Hello.")
    return rig.requests[-1].system


def test_a_lesson_is_counted_once_and_reaches_the_next_session(rig):
    state = rig.turn("go", Say(remember("Run make lint."), remember("run  make lint.")), "Done.")
    assert state.lessons == LessonCounts(total=1, project=1, active=1, unverified=1)
    assert "project, unverified] Run make lint." in next_prompt(rig)


def test_a_replaced_lesson_links_to_its_replacement_and_leaves_the_prompt(rig, project):
    book = rig.sessions.lessons(project)
    old = book.add("Use npm.", "project")
    rig.turn("go", remember("Use pnpm.", replaces=old.id), "Done.")
    new, old = book.lessons()
    assert (old.status, old.replaced_by) == ("contradicted", new.id)
    assert "Use pnpm." in next_prompt(rig) and "Use npm." not in rig.requests[-1].system


def test_a_model_cannot_replace_or_revive_what_the_user_wrote(rig, project):
    book = rig.sessions.lessons(project)
    kept = book.add("Use tabs.", "user", trust="human")
    book.retire(book.add("Use CVS.", "user", trust="human").id)
    before = book.lessons()
    rig.turn("go", Say(remember("Use spaces.", replaces=kept.id), remember("Use CVS.")), "Done.")
    assert book.lessons() == before and all("Tell them" in output for output in rig.outputs())


def test_a_lesson_goes_stale_when_a_file_that_it_cites_changes(rig, project):
    (project / "Makefile").write_text("lint:")
    (project.parent / "outside").touch()
    lessons = remember("Run make lint.", cites=["Makefile"]), remember("Other.", cites=["../outside"])
    rig.turn("go", Say(*lessons), "Done.")
    assert "not a file in this repository" in rig.outputs()[1] and "Run make lint." in next_prompt(rig)
    (project / "Makefile").write_text("check:")
    assert "Run make lint." not in next_prompt(rig) and rig.settle().lessons.stale == 1
    book = rig.sessions.lessons(project)
    book.verify(book.lessons()[0].id)
    assert "verified] Run make lint." in next_prompt(rig)


def test_lessons_span_worktrees_and_only_trusted_user_lessons_go_further(rig, project, need):
    git = [need("git"), "-C", project, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for command in ("init", "commit --allow-empty -m first", "worktree add ../tree"):
        subprocess.run([*git, *command.split()], check=True, capture_output=True)
    book = rig.sessions.lessons(project)
    book.add("planted", "user")
    book.add("local", "project", trust="human")
    book.add("everywhere", "user", trust="verified")
    assert rig.sessions.lessons(project.parent / "tree").lessons() == book.lessons()
    assert [lesson.text for lesson in rig.sessions.lessons(project.parent).lessons()] == ["everywhere"]


def test_a_prompt_takes_the_most_trusted_lessons_that_fit(rig, project):
    book = rig.sessions.lessons(project)
    trusted = book.add("The oldest.", "project", trust="human")
    for number in range(30):
        book.add(f"{number} " + "x" * 500, "project")
    chosen = book.for_prompt("another session")
    assert chosen[0] == trusted and 7000 < sum(len(lesson.text) for lesson in chosen) <= 8000


@settings(max_examples=25)
@given(
    changes=st.lists(
        st.tuples(
            st.sampled_from(["add", "replace", "verify", "retire"]),
            st.sampled_from("abcd"),
            values_of(LessonKind),
            values_of(LessonTrust),
        )
    )
)
def test_each_triple_of_counters_sums_to_the_total(rig, project, changes):
    book = rig.sessions.lessons(Path(tempfile.mkdtemp(dir=project)))
    latest = book.add("first", "project").id
    for action, text, kind, trust in changes:
        if action in ("verify", "retire"):
            getattr(book, action)(latest)
        else:
            with suppress(UsageError):  # a model's change to a human's lesson
                latest = book.add(
                    text, kind, trust=trust, replaces=latest if action == "replace" else None
                ).id
        n = book.counts()
        assert n.total == len(book.lessons()) == n.user + n.feedback + n.project + n.reference
        assert n.total == n.active + n.stale + n.contradicted == n.human + n.verified + n.unverified
