"""Which contents of its own config the user has trusted, for each repository."""

import os
from pathlib import Path
from typing import Any

import msgspec

from zsx.config.folders import Folders
from zsx.config.toml_files import ConfigError
from zsx.core.errors import fix_for

_DIGESTS_KEPT = 20  # branches and worktrees each have their own


class Trust(msgspec.Struct, frozen=True):
    """`deny` and `providers` are of the content that was trusted last. To drop them takes trust too."""

    digests: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    providers: dict[str, Any] = {}


def digest_of(text: str) -> str:
    import hashlib  # slow to load, and most commands meet no repository's file

    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def trust_file(folders: Folders, repository: str) -> Path:
    return folders.trust / f"{digest_of(repository)[:32]}.json"


def read_trust(folders: Folders, repository: str) -> Trust:
    if not os.path.exists(folders.trust):  # noqa: PTH110 - pathlib raises where it may not look
        return Trust()
    path = trust_file(folders, repository)
    try:
        return msgspec.json.decode(path.read_bytes(), type=Trust) if os.path.lexists(path) else Trust()
    except OSError as error:
        raise ConfigError(path, f"cannot be read: {error.strerror}. {fix_for(error)}") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ConfigError(path, "is damaged. Run `zsx trust --revoke`, and then `zsx trust`.") from error


def give_trust(
    folders: Folders,
    repository: str,
    digest: str,
    deny: tuple[str, ...],
    providers: dict[str, Any] | None = None,
) -> None:
    from zsx.config.replacing import replace_file

    path = trust_file(folders, repository)
    earlier = [each for each in read_trust(folders, repository).digests if each != digest]
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        replace_file(
            path, msgspec.json.encode(Trust((*earlier, digest)[-_DIGESTS_KEPT:], deny, providers or {}))
        )
    except OSError as error:
        raise ConfigError(path, f"cannot be saved: {error.strerror}. {fix_for(error)}") from error


def revoke_trust(folders: Folders, repository: str) -> bool:
    """Whether there was any."""
    path = trust_file(folders, repository)
    try:
        path.unlink()
    except FileNotFoundError:
        return False
    except OSError as error:
        raise ConfigError(path, f"cannot be removed: {error.strerror}. Check its folder.") from error
    return True
