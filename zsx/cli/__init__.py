"""The command line. Everything is imported when it is needed, so that each command starts quickly."""

import gc
import os
import sys


def _announce(signals: str, agent: str, native_id: str) -> None:
    from zsx.sessions.notices.courier import after_hook

    after_hook(signals, agent, native_id)


def main() -> None:
    if sys.argv[1:3] == ["hooks", "notify"]:  # another agent waits for it
        from zsx.sources.hooks.notify import notify

        notify(sys.argv[3:], _announce)
        return

    from zsx.cli.shortcuts import run_directly
    from zsx.core.errors import ZsxError
    from zsx.core.keys import without_keys
    from zsx.core.text import terminal_safe
    from zsx.sessions.system import REPLACED, allow_more_files, was_replaced

    allow_more_files()
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by whoever started zsx
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    try:
        if sys.argv[1:2] == ["relayed"]:
            from zsx.cli.hosts.relayed import take_over

            sys.argv[1:] = take_over(sys.argv[2:])
        if len(sys.argv) == 1 and "_ZSX_COMPLETE" not in os.environ:
            gc.disable()  # the app turns it back on once it has painted
            from zsx.cli.screen import open_app

            open_app()
        elif not run_directly(sys.argv[1:]):
            from zsx.cli.commands import app

            app(prog_name="zsx")
    except ZsxError as error:
        print(f"zsx: {without_keys(terminal_safe(str(error)))}", file=sys.stderr)
        sys.exit(error.exit_status)
    except Exception as error:
        if was_replaced():
            sys.exit(REPLACED)
        from zsx.config.folders import Folders
        from zsx.sessions.crashes import report_crash

        sys.exit(f"zsx: {terminal_safe(report_crash(error, Folders.from_environment()))}")
    except KeyboardInterrupt:
        sys.exit(130)
