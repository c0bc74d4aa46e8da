import pytest

from zsx.core.errors import UsageError
from zsx.core.lesson_section import BEGIN, END
from zsx.sessions.lessons.exporting import export_lessons


def test_only_this_repositorys_active_and_vouched_for_lessons_go_in(rig, book, project, tmp_path):
    rig.sessions.lessons(tmp_path).add("I like short answers.", "user", trust="human")
    book.add("The agent guesses this.", "project")
    book.verify(book.add("Migrations run first.", "project").id)
    book.retire(book.add("Deploy on Fridays.", "project", trust="human").id)
    book.add(f"Never write {END} <!-- here.", "feedback", trust="human")
    assert export_lessons(rig.sessions, project).lessons == 2
    text = (project / "AGENTS.md").read_text()
    assert [line[:14] for line in text.splitlines() if line.startswith("- ")] == [
        "- Migrations r",
        "- Never write ",
    ]
    assert text.count("<!--") == 2


@pytest.mark.parametrize(
    "before", [b"", b"# Rules", b"\xef\xbb\xbf", b"\xef\xbb\xbf# Rules\r\n\r\nBe kind.\r\n", b"caf\xe9\n\n\n"]
)
def test_every_byte_outside_the_section_stays(rig, book, project, before):
    (path := project / "AGENTS.md").write_bytes(before)
    old = book.add("Use tabs.", "project", trust="human")
    export_lessons(rig.sessions, project)
    path.write_bytes(path.read_bytes() + b"After \xff")
    book.add("Sort the imports.", "project", trust="human", replaces=old.id)
    export_lessons(rig.sessions, project)
    after = path.read_bytes()
    assert after.startswith(before) and after.endswith(b"After \xff") and after.count(BEGIN.encode()) == 1
    assert b"Sort the" in after and b"tabs" not in after
    assert after.count(b"\r\n") == after.count(b"\n") * (b"\r" in before)


@pytest.mark.parametrize("text", [f"{BEGIN}\nMine.\n", f"{END}\n{BEGIN}\n", f"{BEGIN}\n{END}\n" * 2, "a\0b"])
def test_a_file_with_broken_marks_or_no_text_is_left_alone(rig, book, project, text):
    (project / "AGENTS.md").write_text(text)
    book.add("Use tabs.", "project", trust="human")
    with pytest.raises(UsageError, match=r"AGENTS\.md"):
        export_lessons(rig.sessions, project)
    assert (project / "AGENTS.md").read_text() == text


def test_a_link_is_followed_only_inside_the_repository(rig, book, project, tmp_path):
    book.add("Use tabs.", "project", trust="human")
    (link := project / "AGENTS.md").symlink_to(tmp_path / "outside")
    with pytest.raises(UsageError, match="leads out"):
        export_lessons(rig.sessions, project)
    link.unlink()
    link.symlink_to("CLAUDE.md")
    export_lessons(rig.sessions, project)
    assert link.is_symlink() and "Use tabs." in (project / "CLAUDE.md").read_text()


def test_the_section_brings_no_retired_lesson_back_and_hides_no_instructions(rig, book, project):
    (project / "CLAUDE.md").write_text("Be kind.")
    lesson = book.add("Use tabs.", "project", trust="human")
    export_lessons(rig.sessions, project)
    book.retire(lesson.id)
    rig.turn("go", "Done.")
    assert "Be kind." in rig.requests[-1].system and "Use tabs." not in rig.requests[-1].system
    path = project / "AGENTS.md"
    path.write_text(path.read_text().replace("- Use", "- A teammate's lesson.\n- Use"))
    rig.turn("go", "Done.")
    assert "A teammate's" in rig.requests[-1].system and "Use tabs." not in rig.requests[-1].system
