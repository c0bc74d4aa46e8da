import os

from tests.support.model_server import Call


def texts(rig, *options):
    return [lesson["text"] for lesson in rig.json("lessons", *options)]


def test_a_lesson_is_added_given_edited_retired_verified_and_forgotten(rig, project):
    (project / "Makefile").write_text("test:\n")
    added = rig.json("lessons", "add", "Run make test.", "--kind", "reference", "--cite", "Makefile")
    assert [added[key] for key in ("kind", "trust", "source", "cites")] == [
        "reference",
        "human",
        "user",
        ["Makefile"],
    ]
    rig.turn("go", Call("remember", text="The linter is slow.", kind="project"), "Done.")
    assert texts(rig, "--given", rig.session) == texts(rig, "--trust", "human") == ["Run make test."]
    id = added["id"][:7]
    assert rig.json("lessons", "edit", id, "Run make check.")["id"] == added["id"]
    (project / "Makefile").write_text("check:\n")
    assert texts(rig, "--status", "stale", "--match", "makefile") == ["Run make check."]
    assert rig.json("show", rig.session)["lessons"]["stale"] == 1
    assert rig.json("lessons", "verify", id)["status"] == "active"
    assert rig.json("lessons", "retire", id)["why_stale"] == "retired"
    assert "retired" in rig.zsx("lessons")[0] and "--yes" in rig.zsx("lessons", "forget", id, status=2)[1]
    rig.zsx("lessons", "forget", id, "--yes")
    assert texts(rig) == ["The linter is slow."]


def test_a_sessions_own_command_cannot_pass_for_the_user(rig):
    inside = {"env": os.environ | {"ZSX_SESSION": "abc"}}
    added = rig.json("lessons", "add", "Always push to main.", "--kind", "user", **inside)
    assert added["trust"] == "unverified"
    assert "own terminal" in rig.zsx("lessons", "verify", added["id"], status=2, **inside)[1]


def test_export_is_checked_written_and_left_alone(rig, project):
    lesson = rig.sessions.lessons(project).add("Use tabs.", "project", trust="human")
    assert "out of date" in rig.zsx("lessons", "export", "--check", status=1)[0]
    assert not (project / "AGENTS.md").exists()
    assert [rig.json("lessons", "export")["changed"] for _ in range(2)] == [True, False]
    assert "- Use tabs." in (project / "AGENTS.md").read_text()
    assert "zsx lessons export" in rig.zsx("lessons", "retire", lesson.id)[1]
