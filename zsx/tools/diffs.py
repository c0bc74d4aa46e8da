"""The unified diff of a file's bytes."""

from zsx.core.diffs import MAX_DIFF, hunk_runs
from zsx.tools.text_files import BOM, codec_of, is_binary, readable

DIFF_CUT = f"\n[… the diff is cut after {MAX_DIFF:,} characters …]\n"


def unified_diff(name: str, before: bytes | None, after: bytes) -> str:
    """`before` is None for a new file."""
    parts = ["--- /dev/null\n" if before is None else f"--- a/{name.lstrip('/')}\n"]
    parts.append(f"+++ b/{name.lstrip('/')}\n")
    if before and is_binary(before):
        parts.append(f"[… replaces {len(before):,} bytes of binary data …]\n")
        before = None
    room = MAX_DIFF
    runs = hunk_runs(_lines(before or b""), _lines(after))
    for line in (mark + readable(each.removesuffix("\r")) + "\n" for mark, run in runs for each in run):
        if len(line) > room:
            parts.append(line[:room] + DIFF_CUT)
            break
        parts.append(line)
        room -= len(line)
    return "".join(parts)


def _lines(content: bytes) -> list[str]:
    """Lines without their LF. A last line that has none is marked with one, so that it compares unequal."""
    encoding, errors = codec_of(content)
    text = content.decode(encoding, errors if encoding == "utf-8" else "replace")
    *lines, last = text.removeprefix(BOM).split("\n")
    return [*lines, f"{last}\n\\ No newline at end of file"] if last else lines
