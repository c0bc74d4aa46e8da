"""tmux 3.0 and later. A pane is named by its server's socket and its id, and checked by its process."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from zsx.core.driven import Pane
from zsx.core.errors import UsageError, ZsxError
from zsx.drivers.panes.backends.backend import Attachment, Key, Launch, PaneGoneError
from zsx.drivers.panes.backends.launching import handover, names
from zsx.drivers.panes.backends.programs import (
    Program,
    ProgramError,
    gone,
    pasteable,
    screen_lines,
    typable,
    without_pane_ids,
)
from zsx.drivers.panes.processes import runs_under, started_at

Command = list[str]

_KEYS = {"backspace": "BSpace", "ctrl+c": "C-c", "ctrl+u": "C-u"}  # the others have tmux's names
_FIELD, _END = "<zsx-field>", "<zsx-end>"  # some versions rewrite control characters
_FIELDS = "socket_path pane_id pane_pid pane_width pane_height session_name window_index pane_index pane_current_path"
_IS_GONE = re.compile(
    r"can't find|no server running|no current|No such file|Connection refused|server exited"
)


def _template(fields: str) -> str:
    return _FIELD.join(f"#{{{name}}}" for name in fields.split())


_DESCRIPTION = _template(_FIELDS) + _END


class Tmux:
    name = "tmux"

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._program = Program(
            "tmux", environment, "Install it with `apt install tmux` or `brew install tmux`."
        )
        self._server = environment.get("TMUX", "").rsplit(",", 2)[0]  # none: the default one

    def start(self, launch: Launch) -> Pane:
        with handover(launch, self.name) as launcher:
            pane = self._new_session(launch, launcher.command)
            try:
                return launcher.complete(pane)
            except ZsxError:
                self.close(pane)
                raise

    def _new_session(self, launch: Launch, command: Command) -> Pane:
        size = ["-x", str(launch.columns), "-y", str(launch.rows)]
        place = ["-c", launch.cwd.replace("#", "##")]
        for name in names(launch):
            target = ["-t", f"={name}:"]
            try:
                described = self._run(
                    self._server,
                    ["new-session", "-d", "-s", name, *size, *place, "-P", "-F", _DESCRIPTION, *command],
                    ["set-option", *target, "destroy-unattached", "off"],
                    ["set-option", "-p", *target, "remain-on-exit", "on"],
                    ["set-option", "-pq", *target, "remain-on-exit-format", ""],  # it scrolls a line away
                )
                break
            except ProgramError as error:
                if "duplicate session" not in error.said:
                    raise
        return _pane(described.partition(_END)[0], workspace=name)

    def panes(self) -> list[Pane]:
        if not self._program.is_installed:
            return []
        try:
            listed = self._run(self._server, ["list-panes", "-a", "-F", _DESCRIPTION])
        except ProgramError:
            return []
        panes = [_pane(described) for described in listed.split(f"{_END}\n")[:-1]]
        # A window that is linked into several sessions is listed for each.
        return list({pane.id: pane for pane in panes if pane.process_started}.values())

    def find(self, target: str) -> Pane:
        with suppress(ProgramError):
            # display-message takes the current pane for one that it cannot find; capture-pane fails.
            check = ["capture-pane", "-p", "-S", "0", "-E", "0", "-t", target]
            described = self._run(self._server, _show(target, _DESCRIPTION), check)
            if target and (pane := _pane(described.partition(_END)[0])).process_started:
                return pane
        raise UsageError(f'tmux has no running pane "{target}". `tmux list-panes -a` lists them.')

    def capture(self, pane: Pane) -> str:
        facts = _template("pane_pid pane_dead session_attached window_panes window_width window_height")
        answer = self._at(pane, _show(pane.id, facts), ["capture-pane", "-p", "-e", "-t", pane.id])
        head, _, screen = answer.partition("\n")
        pid, is_dead, *window = head.split(_FIELD)
        _check(pane, pid)
        if is_dead == "1" and "Pane is dead" in screen:  # before 3.3, these words push the first line out
            screen = self._at(pane, ["capture-pane", "-p", "-e", "-S", "-1", "-t", pane.id])
            screen = screen.removesuffix("\n").rpartition("\n")[0]
        if pane.workspace and window[:2] == ["0", "1"] and window[2:] != [str(pane.columns), str(pane.rows)]:
            self._restore_size(pane)
        return screen_lines(screen)

    def _restore_size(self, pane: Pane) -> None:
        """A window keeps the size of the last client that has left it. Resizing would fix it for the next."""
        size = ["-x", str(pane.columns), "-y", str(pane.rows)]
        with suppress(ProgramError):
            self._at(
                pane,
                ["resize-window", "-t", pane.id, *size],
                ["set-option", "-wu", "-t", pane.id, "window-size"],
            )

    def paste(self, pane: Pane, text: str) -> None:
        self._write(pane, pasteable(text), "-p")

    def type(self, pane: Pane, text: str) -> None:
        self._write(pane, typable(text))

    def _write(self, pane: Pane, text: str, *flags: str) -> None:
        """A buffer has no limit on its length, is not parsed, and reaches no synchronized pane."""
        self._make_ready(pane)
        if text:
            buffer = ["-b", f"zsx-{os.urandom(8).hex()}"]
            paste = ["paste-buffer", "-d", *flags, *buffer, "-t", pane.id]
            self._at(pane, ["load-buffer", *buffer, "-"], paste, stdin=text)

    def press(self, pane: Pane, *keys: Key) -> None:
        is_synchronized = self._make_ready(pane)
        commands = [["send-keys", "-t", pane.id, *(_KEYS.get(key, key.title()) for key in keys)]]
        if is_synchronized:
            option = ["-t", pane.id, "synchronize-panes"]
            commands = [["set-option", "-p", *option, "off"], *commands, ["set-option", "-pu", *option]]
            # That leaves it off if it was the pane's own option, and before 3.2, which has only the window's.
            again = f"set-option -p -t '{pane.id}' synchronize-panes on"
            commands.append(["if-shell", "-F", "-t", pane.id, "#{?pane_synchronized,0,1}", again])
        if keys:
            self._at(pane, *commands)

    def _make_ready(self, pane: Pane) -> bool:
        """For input. Says whether keys sent to it would reach other panes too."""
        pid, is_off, is_synchronized, mode = self._ask(
            pane, "pane_pid pane_input_off pane_synchronized pane_mode"
        )
        if not (pid.isdigit() and runs_under(pane, int(pid))):
            raise gone(pane)
        if is_off == "1":
            raise ZsxError(
                f"Input to this pane is turned off. Turn it on with `tmux select-pane -e -t {pane.id}`."
            )
        if mode:
            try:
                self._at(pane, ["copy-mode", "-q", "-t", pane.id])
            except ProgramError:  # an older tmux has no -q
                self._at(pane, ["send-keys", "-X", "-t", pane.id, "cancel"])
        return is_synchronized == "1"

    def close(self, pane: Pane) -> None:
        """Windows and splits that the user has added stay. Without any, the session goes with its pane."""
        with suppress(PaneGoneError):
            _check(pane, *self._ask(pane, "pane_pid"))
            self._at(pane, ["kill-pane", "-t", pane.id])

    def attachment(self, pane: Pane) -> Attachment:
        pid, session, window, prefix = self._ask(pane, "pane_pid session_id window_id prefix")
        _check(pane, pid)
        is_inside = bool(self._server) and Path(self._server).resolve() == Path(pane.server).resolve()
        commands = [["switch-client" if is_inside else "attach-session", "-t", pane.id]]
        if pane.workspace:  # when it closes, the user comes back to zsx
            commands.insert(
                0, ["set-option", "-t", pane.id, "detach-on-destroy", "off" if is_inside else "on"]
            )
        command = [self._program.path, *_arguments(pane.server, commands)]
        if is_inside:
            here = self._shown_here("#{session_id} #{window_id}").split()
            back = (
                "switch-client -l"
                if session not in here
                else "last-pane"
                if window in here
                else "last-window"
            )
            return Attachment(command, dict(self._environment), self._keys_for(pane, back, [prefix]), True)
        prefixes = [prefix] * (2 if self._shown_here("#{prefix}") == prefix else 1)
        way_back = self._keys_for(pane, "detach-client", prefixes)
        return Attachment(command, without_pane_ids(self._environment), way_back)

    def _shown_here(self, template: str) -> str:
        """Of the pane that zsx runs in, if any."""
        with suppress(ProgramError):
            if self._server:
                return self._run(
                    self._server, _show(self._environment.get("TMUX_PANE", ""), template)
                ).strip()
        return ""

    def _keys_for(self, pane: Pane, command: str, prefixes: list[str]) -> str:
        bindings = self._at(pane, ["list-keys"])
        for table, before in (("prefix", prefixes), ("root", [])):
            bound = re.search(
                rf"^bind-key +(?:-r +)?-T {table} +\\?(\S+) +{command}$", bindings, re.MULTILINE
            )
            if bound and "None" not in before:
                return " then ".join(
                    key.replace("C-", "ctrl+").replace("M-", "alt+") for key in [*before, bound[1]]
                )
        return f"tmux's command {command}"

    def _ask(self, pane: Pane, fields: str) -> list[str]:
        return self._at(pane, _show(pane.id, _template(fields))).removesuffix("\n").split(_FIELD)

    def _at(self, pane: Pane, *commands: Command, stdin: str = "") -> str:
        try:
            return self._run(pane.server, *commands, stdin=stdin)
        except ProgramError as error:
            raise gone(pane) if _IS_GONE.search(error.said) else error from None

    def _run(self, server: str, *commands: Command, stdin: str = "") -> str:
        return self._program.run("-u", *_arguments(server, list(commands)), stdin=stdin)


def _arguments(server: str, commands: list[Command]) -> list[str]:
    """tmux ends a command at any word that ends in a semicolon."""
    words = ["-S", server] if server else []
    for command in commands:
        words += [*(f"{word[:-1]}\\;" if word.endswith(";") else word for word in command), ";"]
    return words[:-1]


def _show(target: str, template: str) -> Command:
    return ["display-message", "-p", "-t", target, template]


def _check(pane: Pane, pid: str) -> None:
    """A server that starts again gives out the same ids."""
    if pid != str(pane.pid) and not (pid.isdigit() and runs_under(pane, int(pid))):
        raise gone(pane)


def _pane(described: str, workspace: str = "") -> Pane:
    try:
        server, id, pid, columns, rows, session, window, index, cwd = described.split(_FIELD, 8)
        process = int(pid), started_at(int(pid)) or 0.0
        label = f"{session}:{window}.{index}"
        return Pane(
            "tmux", server, id, *process, cwd, int(columns), int(rows), label=label, workspace=workspace
        )
    except ValueError:
        raise ProgramError("tmux", f"it described a pane as {described[:100]!r}") from None
