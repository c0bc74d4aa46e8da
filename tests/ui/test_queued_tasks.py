import threading

from tests.support.model_server import Call, Say
from tests.ui.driver import write_config


async def test_a_task_that_waits_for_a_place_says_so_and_a_queued_hive_keeps_its_command(
    start, server, folders
):
    write_config(folders, server, "limits.max_subagents = 1")
    server.script(Say("Half", hold=threading.Event()), when="first job")
    server.script(Say(Call("task", prompt="first job"), Call("task", prompt="second job")))
    async with start() as ui:
        await ui.send("go")
        await ui.until(lambda: any("task second job" in line and "queued │" in line for line in ui.lines))
        await ui.until(lambda: any("task first job" in line and "running" in line for line in ui.lines))
        await ui.send("/hive why")
        await ui.see("queued: /hive why", "runs next")
