"""What a model is given besides the conversation: project instructions and mentioned files."""

import pytest

from tests.support.model_server import Call
from zsx.core import events as ev


def test_instructions_come_from_each_folder_down_from_the_top_of_the_checkout(rig, project):
    (project / ".git").mkdir()
    (project / ".git" / "HEAD").touch()
    (project / "api").mkdir()
    (project.parent / "AGENTS.md").write_text("outside")
    (project / "AGENTS.md").write_bytes(b"\xef\xbb\xbftop\r\nrule\r\n")
    (project / "CLAUDE.md").write_text("shadowed")
    (project / "api/CLAUDE.md").write_text("inner rule")
    rig.start(cwd=project / "api")
    rig.turn("go", Call("task", prompt="child"), "Report.", "Done.")
    for request in rig.requests:
        assert request.system.endswith(
            "AGENTS.md\ntop\nrule\n\n# Project instructions from api/CLAUDE.md\ninner rule"
        )
        assert "outside" not in request.system and "shadowed" not in request.system


@pytest.mark.parametrize("target", ["../elsewhere", ".env"])
def test_instructions_that_link_to_a_foreign_or_denied_file_are_left_out(rig, project, target):
    rig.configure(permissions={"deny": ["read(.env)"]})
    (project / target).write_text("hunter2")
    (project / "AGENTS.md").symlink_to(target)
    assert rig.turn("go", "Done.").outcome == "success" and "hunter2" not in rig.requests[0].system


def test_mentioned_files_are_attached_as_they_were_unless_denied_or_binary(rig, project):
    rig.configure(permissions={"deny": ["read(.env)"]})
    for name, text in {"a.py": "alpha", "b c.md": "beta", ".env": "hunter2", "d.bin": "\0"}.items():
        (project / name).write_text(text)
    prompt = 'See @a.py, @"b c.md" (@.env) @d.bin @decorator me@a.py @~nobody/x @' + "x" * 5000
    denied, binary = rig.turn(prompt, "Done.").warnings
    assert "@.env was not attached: a deny rule" in denied and "binary" in binary
    assert rig.events(ev.UserMessage)[0].text == prompt
    (project / "a.py").write_text("changed")
    rig.turn("again", "Done.")
    files = '<file path="a.py">\nalpha\n</file>\n\n<file path="b c.md">\nbeta\n</file>'
    assert rig.requests[1].first_prompt == f"{prompt}\n\n{files}"


def test_a_deleted_project_folder_fails_the_turn_until_it_is_back(rig, project):
    rig.start()
    project.rmdir()
    assert f"The folder {project} is gone" in rig.turn("go").outcome_detail
    project.mkdir()
    assert rig.turn("again", "Done.").outcome == "success"
