def test_send_sets_the_effort_until_it_is_cleared(rig):
    rig.configure(effort="low")
    rig.turn("one", "Done.")
    assert rig.zsx("send", rig.session, "--effort", "off")[0].startswith("Sent to")
    rig.turn("two", "Done.")
    rig.zsx("send", rig.session, "--effort", "default")
    rig.turn("three", "Done.")
    assert [request.body["reasoning_effort"] for request in rig.requests] == ["low", "none", "low"]
    assert "medium" in rig.zsx("send", rig.session, "--effort", "hard", status=2)[1]


def test_run_starts_a_session_at_an_effort_that_it_keeps(rig):
    rig.script("One.", "Two.")
    session = rig.json("run", "one", "--effort", "high")["id"]
    assert rig.json("run", "two", "--session", session)["effort"] == "high"
    assert [request.body["reasoning_effort"] for request in rig.requests] == ["high", "high"]
