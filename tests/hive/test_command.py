import pytest

from tests.hive.voters import MODELS, answer, cast, held
from tests.support.model_server import Fail
from tests.support.rig import is_gone, until

THREE = [word for model in MODELS for word in ("--model", model)]


def test_the_result_is_on_stdout_and_convergence_outlasts_a_kill_and_the_snapshots(rig):
    cast(
        rig.server,
        ann=[answer("yes"), answer("no")],
        bob=[answer("yes"), answer("no")],
        cy=[answer("no"), held()],
    )
    out, err = rig.zsx("hive", "Is it?", *THREE)
    assert out.startswith("**The hive's answer, 2 of 3:** yes") and "Round" not in out
    assert "Round 1: 3 of 3 voted" in err
    session = rig.adopt()

    second = rig.spawn("hive", "And now?", "--session", session, *THREE)
    until(lambda: (hive := rig.sessions.runtime(session).hive).question == "And now?" and hive.majority)
    second.kill()
    until(lambda: is_gone(second.pid))
    shown = rig.json("show", session)
    assert (shown["hive_mind_converged"], shown["outcome"]) == (True, "interrupted")
    assert (shown["hive"]["status"], shown["hive"]["answer"]) == ("interrupted", None)
    assert [vote["status"] for vote in shown["hive"]["votes"]] == ["voted", "voted", "stopped"]

    database = rig.sessions.log.database
    assert database.rows("SELECT 1 FROM snapshots")
    database.rows("DELETE FROM snapshots")
    assert rig.json("show", session) == shown


def test_no_majority_exits_with_3_and_no_vote_at_all_with_1(rig):
    cast(rig.server, ann=[answer("a"), Fail(400, "No.")], bob=[answer("b"), Fail(400, "No.")])
    hive = rig.json("hive", "Which?", "--rounds", "1", *THREE[:4], status=3)["hive"]
    assert (hive["converged"], hive["answer"], hive["rounds"]) == (False, None, 1)
    assert [(vote["model"], vote["answer"]) for vote in hive["dissent"]] == [
        ("local/ann", "a"),
        ("local/bob", "b"),
    ]
    assert "No vote" in rig.zsx("hive", "-", *THREE[:4], input="Which?", status=1)[0]
    assert [row["status"] for row in rig.json("ls")] == ["failed", "idle"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--members", "999999999999"], "2 to 16 members"),
        (["--rounds", "0"], "1 to 10 rounds"),
        (["--members", "2", *THREE], "3 models for 2 members"),
        ([*THREE, "--model", "anthropic/x"], "needs a key"),
    ],
)
def test_a_wrong_call_makes_no_session(rig, arguments, words):
    assert words in rig.zsx("hive", "Which?", *arguments, status=2)[1]
    assert not [stream for stream in rig.sessions.log.streams() if stream.kind == "session"]


def test_a_detached_hive_can_be_waited_for(rig):
    rig.script(answer("yes"), answer("yes"))
    session = rig.zsx("hive", "Is it?", "--members", "2", "--detach")[0].strip()
    assert rig.json("wait", session)["hive"]["answer"] == "yes"
