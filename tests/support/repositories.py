"""Real git repositories, and sessions in them."""

import subprocess

from zsx.core import events as ev
from zsx.core.values import Worktree
from zsx.store.journal import new_id


def git(folder, *arguments, check=True):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stderr
    return done.stdout.strip()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def commit(folder, files):
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    write(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Change")
    return git(folder, "rev-parse", "HEAD")


def numbered(count, **changed):
    """Lines that read "line 1" and so on; `l3="x"` replaces the third."""
    return "".join(changed.get(f"l{number}", f"line {number}") + "\n" for number in range(1, count + 1))


def session_in(log, folder, *, own_worktree=False, model="local/mock"):
    """Its id and its folder."""
    session, worktree = new_id(), None
    if own_worktree:
        path = folder.parent / f"worktree-{session}"
        git(folder, "worktree", "add", "-q", "-b", f"zsx/{session[:6]}", str(path))
        worktree = Worktree(str(path), f"zsx/{session[:6]}", git(folder, "rev-parse", "HEAD"), str(folder))
        folder = path
    log.append(session, [ev.SessionStarted(str(folder), model, title="Tidy", worktree=worktree)])
    return session, folder
