"""Plays herdr or zellij 0.44, by its first argument, on a tmux server. It takes only documented calls."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

PROGRAM, SOCKET = sys.argv[1], f"{os.environ['TMUX_TMPDIR']}/{sys.argv[1]}.sock"
ARROWS = {"Up", "Down", "Left", "Right"}
KEYS = {"Esc": "Escape", "Backspace": "BSpace", "Ctrl c": "C-c", "Ctrl u": "C-u"}
KEYS |= {key: key for key in ("Enter", "Tab", "Space", *ARROWS)}


def tmux(*arguments, stdin="", failure=None):
    command = [f"{PROGRAM} --server ", "-u", "-S", SOCKET, "-f", os.devnull, *arguments]
    done = subprocess.run(command, executable="tmux", input=stdin.encode(), capture_output=True)
    if done.returncode:
        sys.exit(failure or json.dumps({"error": {"code": "pane_not_found"}}))
    return done.stdout.decode()


def write(target, text, *flags):
    if len(text.encode()) > 128 * 1024:
        sys.exit("argument too long")
    tmux("load-buffer", "-", ";", "paste-buffer", "-dr", *flags, "-t", target, stdin=text)


def zellij(arguments):
    match arguments:
        case ["--version"]:
            print("zellij 0.44.1")
        case ["attach", "--create-background", name, "options", "--default-layout", layout, *_]:
            command = [json.loads(word) for word in re.findall(r'"[^"]*"', Path(layout).read_text())]
            ids = ["-e", f"ZELLIJ_SESSION_NAME={name}", "-e", "ZELLIJ_PANE_ID=0", "-e", "ZELLIJ=0"]
            options = [
                ";",
                "set",
                "-g",
                "remain-on-exit",
                "on",
                ";",
                "set",
                "-gq",
                "remain-on-exit-format",
                "",
            ]
            tmux("new", "-d", "-s", name, "-x", "50", "-y", "50", *ids, *command, *options)
        case ["attach", name]:
            columns, rows = os.get_terminal_size(0)
            tmux("resize-window", "-t", f"={name}:", "-x", str(columns), "-y", str(rows))
            signal.pause()
        case ["list-sessions", "--no-formatting"]:
            print(
                tmux("ls", "-F", "#S [Created 1s ago] ", failure="No active zellij sessions found."), end=""
            )
        case ["delete-session", "--force", name]:
            tmux("kill-session", "-t", f"={name}")
        case ["--session", name, "action", "dump-screen", "--pane-id", "terminal_0", "--ansi"]:
            print(tmux("capture-pane", "-pe", "-t", f"={name}:"), end="")
        case [
            "--session",
            name,
            "action",
            "paste" | "write-chars" as how,
            "--pane-id",
            "terminal_0",
            "--",
            text,
        ]:
            write(f"={name}:", text, *["-p"] * (how == "paste"))
        case ["--session", name, "action", "send-keys", "--pane-id", "terminal_0", "--", *keys] if keys:
            tmux("send-keys", "-t", f"={name}:", *(KEYS[key] for key in keys))
        case _:
            sys.exit(f"error: Found argument which wasn't expected: {arguments}")


def answer(**result):
    print(json.dumps({"id": "cli", "result": result}))


def target(id):
    return "%" + re.fullmatch(r"w(\d+):p1", id)[1]


def herdr(arguments):
    if inherited := {"HERDR_PANE_ID", "HERDR_TAB_ID", "HERDR_WORKSPACE_ID"} & set(os.environ):
        sys.exit(f"called with the ids of another pane: {inherited}")
    if any(word in ("--session", "--help", "-h") or word.startswith("--session=") for word in arguments):
        sys.exit("herdr takes these for its own options, wherever they stand")
    if arguments == ["status", "server", "--json"]:
        return print(json.dumps({"running": os.environ.get("HERDR_SESSION") != "stopped", "socket": SOCKET}))
    if os.environ.get("HERDR_SOCKET_PATH") != SOCKET:
        sys.exit(json.dumps({"error": {"code": "server_not_running"}}))
    match arguments:
        case ["workspace", "create", "--cwd", _, "--label", _, "--no-focus"]:
            number = tmux("new", "-dPF", "#D", "-e", "HERDR_ENV=1", "/bin/sh", "-i").strip("%\n")
            answer(workspace={"workspace_id": f"w{number}"}, root_pane={"pane_id": f"w{number}:p1"})
        case ["workspace", "close", workspace]:
            tmux("kill-session", "-t", target(f"{workspace}:p1"))
        case ["pane", "list"]:
            rows = re.findall(r"%(\d+) (.*)", tmux("list-panes", "-aF", "#D #{pane_current_path}"))
            answer(
                panes=[
                    {"pane_id": f"w{number}:p1", "cwd": "/", "foreground_cwd": cwd} for number, cwd in rows
                ]
            )
        case ["pane", "get", id]:
            answer(pane={"pane_id": id, "terminal_id": f"term_{target(id)[1:]}"})
        case ["pane", "process-info", "--pane", id]:
            answer(process_info={"shell_pid": int(tmux("list-panes", "-t", target(id), "-F", "#{pane_pid}"))})
        case ["pane", "read", id, "--source", "visible", "--format", "ansi"]:
            print(tmux("capture-pane", "-pe", "-t", target(id)).replace("\n", "\r\n"), end="")
        case ["pane", "run" | "send-text" as how, id, text]:
            write(target(id), text + "\r" * (how == "run"))
        case ["pane", "send-keys", id, *keys] if keys:
            known = {name.lower().replace(" ", "+"): key for name, key in KEYS.items()}
            tmux("send-keys", "-t", target(id), *(known[key] for key in keys))
        case ["pane", "close", id]:
            tmux("kill-pane", "-t", target(id))
        case _:
            sys.exit(f"unknown option: {arguments}")
    return None


{"herdr": herdr, "zellij": zellij}[PROGRAM](sys.argv[2:])
