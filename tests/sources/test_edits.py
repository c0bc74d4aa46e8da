from hypothesis import given
from hypothesis import strategies as st

from zsx.sources.edits import unified_diff
from zsx.ui.layout.diffs import parse_diff

lines = st.lists(st.sampled_from(["a", "b", "c", "", "-- x", "++ y", "d\u2028e"]), max_size=30)


def text(rows):
    return "".join(f"{row}\n" for row in rows)


def patched(old, diff):
    rows = parse_diff(diff)
    removed = {row.number: row.text for row in rows if row.kind == "-"}
    assert all(old[number - 1] == line for number, line in removed.items())
    result = [line for number, line in enumerate(old, 1) if number not in removed]
    for row in rows:
        if row.kind == "+":
            result.insert(row.number - 1, row.text)
    assert all(result[row.number - 1] == row.text for row in rows if row.kind == " ")
    return result


@given(lines, lines, st.sampled_from([1, 40]))
def test_the_diff_turns_the_old_text_into_the_new(old, new, times):
    old, new = old * times, new * times
    assert patched(old, unified_diff("f", text(old), text(new))) == new


def test_a_small_change_in_a_long_text_is_a_small_diff():
    same = "same\n" * 50_000
    assert unified_diff("/w/a.py", f"{same}old\n{same}", f"{same}new\n{same}") == (
        "--- a/w/a.py\n+++ b/w/a.py\n@@ -49998,7 +49998,7 @@\n"
        + " same\n" * 3
        + "-old\n+new\n"
        + " same\n" * 3
    )


def test_two_changes_far_apart_leave_out_what_lies_between():
    between = text(range(1000))
    assert unified_diff("f", f"a\n{between}b\n", f"c\n{between}d\n").count("\n") == 14


def test_a_huge_change_is_cut():
    diff = unified_diff("f", "a\nb\n" * 200_000, "b\nc\n" * 200_000)
    assert len(diff) < 101_000
    assert "characters cut" in diff
