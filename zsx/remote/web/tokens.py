"""The secret that opens the web view, and the two halves that a browser gets for it.

A browser sends a host's cookies to all of its ports, so any other server there sees the cookie. That
fetches only the page's files. The websocket needs the key too, which the page keeps for its own origin.
"""

import hmac
import re
import secrets
import tempfile
from pathlib import Path

from filelock import FileLock

from zsx.config.folders import Folders
from zsx.core.errors import ZsxError

_TOKEN = re.compile(r"[\w-]{32,200}", re.ASCII)


class Secrets:
    def __init__(self, token: str) -> None:
        self.token = token
        self.cookie, self.key = self._derived("cookie"), self._derived("key")
        self.cookie_name = f"zsx-{self._derived('name')[:12]}"  # so that two servers on a host keep theirs

    def _derived(self, purpose: str) -> str:
        return hmac.new(self.token.encode(), purpose.encode(), "sha256").hexdigest()


def is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def load_secrets(folders: Folders, *, read_only: bool, renew: bool = False) -> Secrets:
    path = folders.web / ("read-only-token" if read_only else "token")
    try:
        if renew or not path.exists():  # the lock is a file, which a read-only disk refuses
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with FileLock(path.with_suffix(".lock")):
                if renew or not path.exists():
                    _write(path, secrets.token_urlsafe(32))
        if path.stat().st_mode & 0o077:
            raise ZsxError(f"Others could read the token in {path}. Make a new one: add --renew.")
        token = path.read_text("utf-8-sig", "replace").strip()
    except OSError as error:
        raise ZsxError(f"Cannot keep the token in {path}: {error.strerror}. Check the folder.") from error
    if not _TOKEN.fullmatch(token):
        raise ZsxError(f"{path} holds no token. Make a new one: add --renew.")
    return Secrets(token)


def _write(path: Path, token: str) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        file.write(f"{token}\n")
    Path(file.name).replace(path)
