"""`hosts`."""

from zsx.agent.configuration import settings_near
from zsx.cli.hosts.asking import asking
from zsx.cli.hosts.choice import chosen
from zsx.cli.output import note, say, say_json, say_table
from zsx.config.folders import Folders
from zsx.core.host_names import NO_HOSTS
from zsx.core.text import one_line
from zsx.sessions.machines.command_calls import session_count
from zsx.sessions.opening import wanted_hosts


def list_hosts(as_json: bool) -> None:
    settings = settings_near(Folders.from_environment())
    hosts = ({} if NO_HOSTS in chosen.named else settings.hosts) | wanted_hosts(settings, chosen.named)
    with asking(lambda machine: (machine.call(session_count), machine.version), warns=False) as asked:
        answers = asked.answers()
        rows = [
            {
                "name": name,
                "ssh": host.ssh or name,
                "status": "up" if name in answers else "down" if name in asked.failures else "disabled",
                "version": answers[name][1] if name in answers else None,
                "sessions": answers[name][0] if name in answers else None,
                "problem": asked.failures.get(name),
            }
            for name, host in hosts.items()
        ]
        if as_json:
            say_json(rows)
        elif not rows:
            note("No other machines yet. Add one with `zsx config set hosts.NAME.ssh USER@HOST`.")
        else:
            cells = [["" if it is None else str(it) for it in list(row.values())[:-1]] for row in rows]
            say_table([["HOST", "SSH", "STATUS", "VERSION", "SESSIONS"], *cells])
            for problem in asked.failures.values():
                say(f"\n{one_line(problem, 600)}")
