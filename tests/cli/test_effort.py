def test_send_sets_the_effort_until_it_is_cleared(rig):
    rig.configure(effort="low")
    rig.turn("one", "Done.")
    assert rig.zsx("send", rig.session, "--effort", "off")[0].startswith("Sent to")
    rig.turn("two", "Done.")
    rig.zsx("send", rig.session, "--effort", "default")
    rig.turn("three", "Done.")
    assert [request.body["reasoning_effort"] for request in rig.requests] == ["low", "none", "low"]
    assert "medium" in rig.zsx("send", rig.session, "--effort", "hard", status=2)[1]
