from tests.hosts.conftest import sshd, there  # noqa: F401
from tests.support.model_server import Call
from tests.web.pages import client, log_in, opened
from zsx.core.commands import Prompt


async def test_a_page_returns_to_a_hosts_session_and_a_viewer_reaches_no_host(rig, serve, sshd, there):  # noqa: F811
    rig.configure(hosts={"box": sshd.table})
    (_, full), (_, viewing) = serve(), serve("--read-only")
    there.script(Call("bash", command="touch approved"), "Done over there.")
    far = there.start(mode="ask")
    there.send(Prompt("Work far away"))
    there.open_request()
    rig.sessions.log.save_draft("", "An old thought")

    async with client(viewing) as http, opened(http, await log_in(http, viewing), far) as page:
        await page.see("read-only", "No session")
        await page.do("hosts", "charts", "back", "search_all")
        await page.type("far away")
        await page.see("No prompt, reply, command or path holds that")
    assert not sshd.connections

    async with client(full) as http, opened(http, await log_in(http, full), far) as page:
        await page.see("› Work far away")
        await page.do("inbox")
        await page.see("This is on box.")
        await page.do("allow")
        await page.see("Done over there.")
        assert {told["session"] for _, told in page.told} == {far}
    assert sshd.connections == 1 and (there.project / "approved").exists()
