import pytest
from hypothesis import given
from hypothesis import strategies as st

from zsx.core.events import ToolResult
from zsx.core.repeats import Repeats
from zsx.core.values import ToolCall


def counts(paths, window=20):
    repeats = Repeats(window)
    answers = ([(ToolCall("c", "read", {"path": path}), ToolResult("c", "read", ""))] for path in paths)
    return [repeats.take(answer)[0].times for answer in answers]


@given(st.lists(st.sampled_from("abc"), max_size=40), st.integers(4, 10))
def test_while_new_work_comes_only_the_window_counts(old, window):
    paths = [each for number, path in enumerate(old) for each in (path, f"new {number}")]
    expected = [paths[max(0, at + 1 - window) : at + 1].count(path) for at, path in enumerate(paths)]
    assert counts(paths, window) == expected


@pytest.mark.parametrize(("period", "call"), [(1, 6), (2, 11), (3, 16), (4, 24), (10, 60)])
def test_a_cycle_reaches_six_even_when_six_rounds_do_not_fit_the_window(period, call):
    assert counts(f"{step % period}" for step in range(100)).index(6) + 1 == call


@pytest.mark.parametrize(("edits", "most"), [("abcdefgh", 1), ("abababab", 7)])
def test_a_check_after_each_new_edit_is_no_repeat_but_edits_that_undo_each_other_are(edits, most):
    repeats, check = Repeats(20), (ToolCall("c", "bash", {"command": "lint"}), ToolResult("c", "bash", "ok"))
    times = []
    for edit in edits:
        repeats.take([(ToolCall("c", "edit", {"new": edit}), ToolResult("c", "edit", "Edited.", diff=edit))])
        times.append(repeats.take([check])[0].times)
    assert max(times) == most
