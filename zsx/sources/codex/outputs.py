"""A tool's output, out of the wrappings that Codex gives it for the model."""

import re

from msgspec import Struct

from zsx.sources.codex.rows import object_in, texts
from zsx.sources.fields import string

_HEAD = re.compile(
    r"(?:(?:Chunk ID:|Wall time|Exit code:|Process (?:exited|running)|Original token count:|Total output lines:"
    r"|Duration:|Script (?:completed|failed|running|terminated))[^\n]*\n)++Output:\n?"
)
_EXIT_CODE = re.compile(r"(?:Exit code:|exited with code) (-?\d{1,10})")
_PROCESS = re.compile(r"running with session ID (\d+)")
# Whether a call failed is not stored. These are the words that Codex itself uses when one does.
_FAILURE = re.compile(
    r"aborted\b|Script (?:failed|terminated)|unsupported (?:custom tool )?call|execution error|tool call error"
    r"|failed (?:to parse function arguments|in sandbox)|(?:exec command |patch )?rejected\b|err: "
    r"|(?:apply_patch verification|exec_command|write_stdin|collab \w+) failed|\w+ is unavailable"
)


class Output(Struct):
    text: str
    failed: bool = False
    exit_code: int | None = None
    running: list[str] = []  # Codex's numbers for the processes that outlive the call
    headline: str = ""


def output_of(value: object) -> Output:
    if isinstance(value, dict) and "content" in value:
        output = output_of(value["content"])
        output.failed |= value.get("success") is False
        return output
    parts = [value] if isinstance(value, dict) else texts(value)
    output = Output("")
    if parts and isinstance(first := parts[0], str):
        output.failed = bool(_FAILURE.match(first))
        if head := _HEAD.match(first):
            parts = [first[head.end() :], *parts[1:]]
            output.headline = head[0].partition("\n")[0]
            output.running = _PROCESS.findall(head[0])
            output.exit_code = int(code[1]) if (code := _EXIT_CODE.search(head[0])) else None
    output.text = "\n".join(text for part in parts if (text := _unwrapped(part, output)))
    output.failed |= bool(output.exit_code)
    return output


def _unwrapped(part: object, output: Output) -> str:
    """A command's result as JSON: the old `shell` tool's, or one that a script printed."""
    result = object_in(part)
    facts = object_in(result.get("metadata")) or result
    if not isinstance(result.get("output"), str) or not facts.keys() & {
        "exit_code",
        "session_id",
        "chunk_id",
    }:
        return string(part)
    if output.exit_code is not None and not output.headline.startswith("Script"):
        return string(part)  # a command printed it
    if isinstance(code := facts.get("exit_code"), int):
        output.exit_code = output.exit_code or code
    elif facts.get("session_id") is not None:
        output.running.append(str(facts["session_id"]))
    return string(result["output"])
