"""A rewind of several files, or its undo, is killed."""

from contextlib import contextmanager

import pytest

from tests.crashes.killing import OUTSIDE, Victim, batches, check_integrity, files_in, has_draft
from tests.support.model_server import Call, Say
from tests.support.rig import MODEL
from zsx.core import events as ev
from zsx.sessions.rewinding import apply_rewind, plan_rewind, plan_undo, prompts_of

NAMES = [f"{folder}/{name}.txt" for folder in "ab" for name in "wxyz"]
KILLS_IN_A_SESSION = 5


def prompts(rig):
    return [prompt.text for prompt in prompts_of(rig.sessions.log, rig.sessions.runtime(rig.session))]


def begin_session(rig, project):
    for name in NAMES:
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(f"a line of {name}\n" * 3000 + "the end\n")
    rig.start(cwd=project)


def change_files(rig, round):
    edits = [Call("edit", path=name, old="the end", new=f"round {round}\nthe end") for name in NAMES]
    writes = [
        Call("write", path=f"{folder}/new{round}.txt", content="new\n") for folder in ("a", f"c{round}")
    ]
    assert rig.turn(f"round {round}", Say(*edits, *writes), "Done.").outcome == "success"


@contextmanager
def rewinding(rig, batch, number, output):
    """With no `number`, it undoes."""
    if batch.victim == "rewind":
        arguments = ("--to", number, "--files") if number else ("--undo",)
        with Victim(rig.project, "rewind", rig.session, *arguments, "--yes", output=output) as command:
            yield command
        return
    with Victim(rig.project, "open", rig.session) as app:
        app.see(MODEL)
        app.type(f"\x15/rewind {number}\r\t" if number else "\x15/rewind undo\r")
        app.see(f"{len(NAMES) + 2} go back")
        app.type("\r")
        yield app


def kill(rig, batch, project, number, start, goal, output):
    log, head = rig.sessions.log, rig.sessions.runtime(rig.session).seq
    changing = sorted(name for name in {*start, *goal} if start.get(name) != goal.get(name))
    watched = batch.random.choice([None, *changing])

    def is_due():
        victim.said()  # or an app would stall
        if watched is None:
            return any(log.read(rig.session, head, only=[ev.FileChanged]))
        path = project / watched
        return (
            path.exists() and path.stat().st_size == len(goal[watched])
            if watched in goal
            else not path.exists()
        )

    def look():
        logged = {type(record.event) for record in log.read(rig.session, head)}
        if ev.Rewound in logged or ev.FileChanged not in logged:
            return OUTSIDE
        return "in the middle of a file" if has_draft(project) else "between files"

    with rewinding(rig, batch, number, output) as victim:
        batch.strike(victim.pid, is_due, 0.002, look)
    return any(log.read(rig.session, head, only=[ev.Rewound]))


@pytest.mark.timeout(900)
@batches("rewind", "app in a rewind")
def test_a_kill_in_a_rewind(rig, batch, tmp_path):
    sessions, random = rig.sessions, batch.random
    for attempt in batch:
        if attempt % KILLS_IN_A_SESSION == 0:
            begin_session(rig, project := rig.project / str(attempt))
        earlier = files_in(project), prompts(rig)
        change_files(rig, attempt)
        start, goal, number = (files_in(project), prompts(rig)), earlier, len(earlier[1]) + 1
        if is_undo := random.random() < 0.3:
            apply_rewind(sessions, plan_rewind(sessions, rig.session, number, "both"))
            start, goal = goal, start
        is_done = kill(
            rig, batch, project, None if is_undo else number, start[0], goal[0], tmp_path / "output"
        )

        files = files_in(project)
        for name in {*start[0], *goal[0]}:
            assert files.get(name) in (start[0].get(name), goal[0].get(name)), f"{name} is half written"
        assert prompts(rig) == (goal if is_done else start)[1]
        way_on = "nothing" if is_done else random.choice(["again", "again" if is_undo else "undo", "prompt"])
        if way_on == "again" and not is_undo:
            apply_rewind(sessions, plan_rewind(sessions, rig.session, number, "both"))
        elif way_on in ("again", "undo"):
            apply_rewind(sessions, plan_undo(sessions, rig.session))
        if way_on != "prompt":
            assert (files_in(project), prompts(rig)) == (start if way_on == "undo" else goal), way_on

        standing = prompts(rig)
        assert rig.turn(f"go on {attempt}", "Done.").outcome == "success", rig.server.rejections
        assert [prompt for prompt in standing if ("user", prompt) not in rig.requests[-1].messages] == []
        assert files_in(project).keys() <= {*start[0], *goal[0]}, "a stray file"
        check_integrity(rig.folders.database)
