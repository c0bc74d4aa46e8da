"""The real `zsx lark`, on the real SDK, against a loopback server."""

import os
import signal
import threading

from tests.support.lark_server import APP, SECRET, TICKET, LarkServer
from tests.support.lark_service import OWNER, STRANGER
from tests.support.model_server import Call, Say
from tests.support.rig import until


def test_a_thread_from_its_first_message_through_a_crash(rig, tmp_path):
    lark, hold = rig.defer(LarkServer()), threading.Event()
    environment = os.environ | {"LARK_APP_SECRET": SECRET}
    table = f'[lark]\napp_id = "{APP}"\ndomain = "{lark.url}"\n'
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "config.toml").write_text(table)
    mistaken = rig.spawn("lark", env=environment | {"LARK_APP_SECRET": "wrong", "ZSX_HOME": str(elsewhere)})
    rig.configure(lark={"app_id": APP, "domain": lark.url, "users": [OWNER]}, web={"url": "https://zsx.test"})
    command = "cat /proc/$PPID/environ > seen; env >> seen; zsx reply 'Half way.'"
    rig.script(Say("Let me see. ", Call("bash", command=command), hold=hold), "All **done**.", "Again.")
    first = rig.spawn("lark", env=environment)
    assert "LARK_APP_SECRET is not set" in rig.zsx("lark", status=2)[1]
    until(lambda: lark.connections, 90)
    assert "Another `zsx lark` is running" in rig.zsx("lark", status=1, env=environment)[1]
    assert f"{APP}, 1 user, running" in rig.zsx("doctor")[0]

    lark.send(lark.message("Let me in", sender=STRANGER, chat="oc_direct2"))
    assert lark.wait(STRANGER).chat == "oc_direct2" and not rig.sessions.log.streams()
    lark.send(asking := lark.message("Tidy up"))
    root, card = asking["message"]["message_id"], lark.wait("Let me see.", "Working")
    assert card.buttons["Open in zsx"]["default_url"] == f"https://zsx.test/?session={rig.adopt()}"
    stop = card.buttons["Stop"]
    hold.set()
    allow = lark.wait(command, "Needs your approval").buttons["Allow"]
    assert "may not" in lark.press(allow, STRANGER) and rig.sessions.runtime(rig.session).requests

    lark.connections[-1].close()
    until(lambda: len(lark.connections) == 2)
    # It dies when Lark has the answer, and before it can learn so.
    lark.after_post = lambda posted: "All **done**." in posted.text and first.kill()
    assert lark.press(allow, frame="card") == "Allowed"
    assert first.wait(60) == -signal.SIGKILL
    assert SECRET not in (seen := (rig.project / "seen").read_text()) and "ZSX_SESSION" in seen
    assert not rig.json("reply", "-", "--session", rig.session, input="Meanwhile.\r\n")["bridge_running"]

    second = rig.spawn("lark", env=environment)
    until(lambda: len(lark.connections) == 3, 90)
    lark.send(asking)
    lark.send(lark.message("Once more", root_id=root, thread_id="omt_1"))
    lark.wait("Again.", "")
    assert lark.press(allow) == lark.press(stop) == "This button no longer works."
    assert [(each.title, each.title or each.text) for each in lark.posted[1:]] == [
        ("Done", "Done"),
        ("Allowed", "Allowed"),
        ("", "Half way."),
        ("", f"<at id={OWNER}></at>\nAll **done**."),
        ("", "Meanwhile."),
        ("Done", "Done"),
        ("", f"<at id={OWNER}></at>\nAgain."),
    ]
    assert (lark.posted[4].quoting, lark.posted[4].in_thread) == (root, True)
    assert "✓ bash cat" in card.text and "240 tokens · $0.001" in card.text
    state = rig.sessions.runtime(rig.session)
    assert (state.title, state.mode, state.prompts, lark.faults) == ("Tidy up", "ask", 2, [])
    assert "zsx reply TEXT" in rig.requests[0].system

    second.terminate()
    assert (second.wait(10), mistaken.wait(60)) == (0, 1)
    assert "refused the app's id or secret (10014" in mistaken.stderr.read()
    printed = "".join(stream.read() for each in (first, second) for stream in (each.stdout, each.stderr))
    assert "Connected again" in printed and not any(word in printed for word in (TICKET, SECRET, "Traceback"))
    assert not any(
        SECRET.encode() in path.read_bytes() for path in rig.folders.data.rglob("*") if path.is_file()
    )
