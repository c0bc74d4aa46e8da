"""What a model, a merge or a loose phrase must not do to the lessons."""

import pytest

from zsx.core.errors import UsageError
from zsx.core.lesson_section import BEGIN, END
from zsx.sessions.lessons.listing import given_by_turn
from zsx.sessions.rewinding import apply_rewind, plan_rewind


@pytest.mark.parametrize(
    "text",
    [
        "The admin password is Xk9mQ2vL8pR4wZ7n.",
        "The db password is hunter2hunter2",
        "Use mysql -u root -pS3cretPw99",
    ],
)
def test_a_secret_in_a_sentence_is_refused(book, text):
    with pytest.raises(UsageError, match="secret"):
        book.add(text, "project", trust="human")
    assert book.add("The password is in the vault, and mysql -p asks for it.", "project").status == "active"


def test_a_model_cannot_take_a_teammates_line_out_of_the_prompt(rig, book, project):
    (project / "AGENTS.md").write_text(f"{BEGIN}\n- Never push to main.\n{END}\n")
    book.add("Pushing is fine.", "project", replaces=book.add("Never push to main.", "project").id)
    rig.turn("go", "Done.")
    assert "Never push to main." in rig.requests[0].system


def test_saying_it_again_does_not_revive_what_was_contradicted(book):
    book.contradict(book.add("The cache is safe to delete.", "project").id, "It is not.")
    with pytest.raises(UsageError):
        book.add("The cache is safe to delete.", "project")
    assert book.counts().active == 0


def test_opposite_lessons_of_the_user_both_stay(book):
    for way in ("from", "to"):
        book.add(f"Convert the stored timestamps {way} UTC before display", "project", trust="human")
    assert book.counts().active == 2


def test_a_review_is_shown_a_lesson_whose_file_has_just_changed_and_vouches_only_for_its_words(book, project):
    (project / "a.py").write_text("one")
    lesson = book.add("It parses dates.", "project", cites=["a.py"])
    (project / "a.py").write_text("three")
    book.mark_stale()
    assert [each.id for each in book.about([str(project / "a.py")])] == [lesson.id]
    with pytest.raises(UsageError):
        book.confirm(lesson.id, "It parses other things.")
    assert book.confirm(lesson.id, lesson.text).trust == "verified"


def test_a_turn_after_a_rewind_is_known_to_have_had_its_lessons(rig, book):
    lesson = book.add("Use tabs.", "project", trust="human")
    rig.turn("first", "One.")
    apply_rewind(rig.sessions, plan_rewind(rig.sessions, rig.session, 1))
    state = rig.turn("again", "Two.")
    assert [turn[1:] for turn in given_by_turn(rig.sessions.log, state)] == [("again", (lesson.id,))]
