"""Errors that are shown to the user as they are. Each message names the cause and the fix."""

import errno

from zsx.core.keys import without_keys

FREE_SPACE = "Free some disk space, then try again."
_FIXES = {
    errno.ENOSPC: FREE_SPACE,
    errno.EDQUOT: FREE_SPACE,
    errno.EFBIG: "Raise `ulimit -f`, then try again.",
    errno.EMFILE: "Raise `ulimit -n`, then try again.",
    errno.EROFS: "Mount its disk for writing, then try again.",
    errno.EACCES: "Check its owner and permissions, then try again.",
    errno.EPERM: "Check its owner and permissions, then try again.",
    errno.ENAMETOOLONG: "Use a shorter path.",
}


class ZsxError(Exception):
    """The work failed."""

    exit_status = 1


class Refusal(ZsxError):
    """A command cannot be carried out as things stand. Nothing has changed."""


class UsageError(ZsxError):
    """The call or the config is wrong."""

    exit_status = 2


def fix_for(error: OSError, otherwise: str = "Check the file and its disk, then try again.") -> str:
    return _FIXES.get(error.errno or 0, otherwise)


def explained(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"Cannot use {error.filename or 'a file'}: {error.strerror}. {fix_for(error)}"
    return without_keys(str(error) if isinstance(error, ZsxError) else f"A fault in zsx: {error!r}")
