import pytest
from hypothesis import given
from hypothesis import strategies as st

from zsx.agent.forms import parsed
from zsx.agent.hive.asking import ballot_among
from zsx.config.hive import HiveSettings, lineup
from zsx.core import events as ev
from zsx.core.errands import HiveErrand
from zsx.core.fold import apply
from zsx.core.hive import normalised
from zsx.core.hive_events import HiveEnded, HiveRoundStarted, HiveStarted, HiveVoted
from zsx.core.runtime import SessionRuntime
from zsx.sessions.errand_views import hive_view

FORMS = ["{}", "{}.", " {} ", "`{}`", '"{}".', "**{}**"]
# What a member means, and how it writes that; or how it came to have no vote.
CAST = st.tuples(st.sampled_from(["c", "c++", "-1", "1"]), st.sampled_from(FORMS), st.booleans())
MEMBERS = st.lists(CAST | st.sampled_from(["failed", "stopped"]), min_size=2, max_size=9)


@given(MEMBERS, st.randoms(), st.booleans())
def test_only_more_than_half_of_all_members_converge_in_whatever_order_they_vote(members, random, is_counted):
    state = SessionRuntime("s")

    def record(event):
        apply(state, ev.Record("s", state.seq + 1, 0, event))

    record(HiveStarted("?", ("m",) * len(members), 1))
    record(HiveRoundStarted(tuple(map(str, range(len(members))))))
    for index, cast in random.sample(list(enumerate(members)), len(members)):
        if isinstance(cast, str):
            record(HiveVoted(str(index), cast))
        else:
            words = cast[1].format(cast[0].upper() if cast[2] else cast[0])
            record(HiveVoted(str(index), "voted", state.hive.label_for(words), words))
    if is_counted:
        record(HiveEnded())
    record(ev.TurnEnded("success" if is_counted else "interrupted"))

    meant = [cast[0] for cast in members if not isinstance(cast, str)]
    winner = next((each for each in meant if is_counted and 2 * meant.count(each) > len(members)), None)
    view = hive_view(state)
    assert view["converged"] == (winner is not None)
    assert (view["answer"] and normalised(view["answer"])) == winner
    assert len(view["dissent"]) == len(meant) - meant.count(winner)
    assert len(state.hive.answers) == len(set(meant))


@pytest.mark.parametrize(
    ("reply", "held"),
    [
        ('{"answer": 42}', "42"),
        ('{"answer": false, "reasons": ["a", "b"]}', "no"),
        ('{"vote": " a2 ", "answer": "in my own words"}', "A2"),
        ('{"vote": "null", "answer": "new"}', "new"),
        ('{"vote": "A9", "answer": "x"}', None),
        ('{"answer": " "}', None),
        ('{"answer": "A1"}', "A1"),
        ('{"reasons": "only these"}', None),
        ('{"answer": "' + "x" * 1001 + '"}', None),
    ],
    ids=range(9),
)
def test_a_ballot_names_a_label_that_was_shown_or_gives_a_short_answer(reply, held):
    ballot = parsed(reply, ballot_among(["A1", "A2"]))
    assert (ballot and (ballot.vote or ballot.words)) == held


@pytest.mark.parametrize(
    ("settings", "errand", "models"),
    [
        ({}, {}, "sss"),
        ({"models": ("a", "b")}, {}, "ab"),
        ({"models": ("a", "b"), "members": 5}, {}, "ababa"),
        ({"models": ("a", "b"), "members": 5}, {"models": ("x", "y")}, "xy"),
        ({"models": ("a", "b", "c")}, {"members": 2}, "ab"),
        ({"members": 4}, {"models": ("x",)}, "xxxx"),
    ],
)
def test_models_are_dealt_to_the_members(settings, errand, models):
    assert lineup(HiveSettings(**settings), HiveErrand(**errand), "s").models == tuple(models)


def test_flags_that_differ_in_case_are_different_answers():
    assert normalised("git branch -d x") == normalised("Git branch -d x") != normalised("git branch -D x")
