"""Seeded Markdown, conversations and Claude Code transcripts. None of it has the key that is typed."""

import json
import uuid
from collections.abc import Iterator
from pathlib import Path
from random import Random

TYPED = "Z"
END_OF_REPLY = "ENDOFREPLY"
END_OF_HISTORY = "ENDOFHISTORY"
_TOKEN = 4  # characters
_VOCABULARY = """the a of to and so each from while that request handler checks its input then writes row table
queue retry client server timeout field value config module branch commit test fails passes"""
_WORDS = _VOCABULARY.split()


def sentence(random: Random, fewest: int, most: int) -> str:
    words = random.choices(_WORDS, k=random.randint(fewest, most))
    mark, at = random.choice(["**", "`", "", ""]), random.randrange(1, len(words))
    words[at] = mark + words[at] + mark
    return " ".join(words).capitalize() + "."


def paragraph(random: Random) -> str:
    return " ".join(sentence(random, 8, 16) for _ in range(random.randint(3, 5)))


def items(random: Random) -> str:
    return "\n".join(f"- {sentence(random, 5, 10)}" for _ in range(random.randint(3, 6)))


def fence(random: Random, length: int) -> str:
    lines = ["```python", f"def check_{random.choice(_WORDS)}(state):"]
    for number in range(length - 2):
        name, verb, argument, text = random.choices(_WORDS, k=4)
        lines.append(f'    {name}_{number} = get_{verb}(state.{argument}_id, {number % 97}, "{text}")')
    return "\n".join([*lines, "    return state", "```"])


def reply(shape: str, size: int) -> list[str]:
    """Tokens: `size` of them for "mixed", and for "fence" those of one code block of `size` lines."""
    random, ending = Random(7), f"\n\n{END_OF_REPLY}\n"
    if shape == "fence":
        text = fence(random, size)
    else:
        text, room = "", size * _TOKEN - len(ending)
        while len(text) < room:
            parts = [f"## Part {len(text) // 1000}", paragraph(random), items(random)]
            section = "\n\n".join([*parts, fence(random, random.randint(8, 20)), paragraph(random)])
            text += (section if len(text + section) < room else paragraph(random)) + "\n\n"
        text = text[:room]
    text += ending
    return [text[at : at + _TOKEN] for at in range(0, len(text), _TOKEN)]


def conversation(messages: int) -> Iterator[tuple[str, str]]:
    """Prompts with their replies."""
    random = Random(3)
    for left in reversed(range(messages // 2)):
        blocks = [paragraph(random), items(random) if left % 2 else fence(random, 7)]
        yield sentence(random, 12, 16), "\n\n".join(blocks if left else [*blocks, END_OF_HISTORY])


def write_transcripts(projects: Path, megabytes: float, stop: str | None = "tool_use") -> None:
    """Sessions of 10 to 120 steps, each of which says something and reads a file, in 20 projects.

    Older versions of Claude Code log a response before it has a reason to `stop`.
    """
    random, room, number = Random(1), megabytes * 1e6, 0
    source, sayings = fence(random, 8000), [paragraph(random) for _ in range(500)]
    while room > 0:
        number += 1
        session, project, parent = _uuid(random), f"/srv/code/p{number % 20}", None
        records = [{"type": "user", "message": {"role": "user", "content": random.choice(sayings)}}]
        for _ in range(random.randint(10, 120)):
            start, length = random.randrange(300_000), min(40_000, int(random.lognormvariate(7.3, 1.2)))
            records += _step(random, random.choice(sayings), source[start : start + length], stop)
        (folder := projects / project.replace("/", "-")).mkdir(parents=True, exist_ok=True)
        with (folder / f"{session}.jsonl").open("w") as file:
            for second, record in enumerate(records):
                head = {"parentUuid": parent, "uuid": (parent := _uuid(random)), "isSidechain": False}
                head |= {"cwd": project, "sessionId": session, "version": "2.1.0"}
                head["timestamp"] = f"2026-11-{number % 28 + 1:02}T10:{second // 60:02}:{second % 60:02}.000Z"
                room -= file.write(json.dumps(head | record, separators=(",", ":")) + "\n")


def _step(random: Random, saying: str, output: str, stop: str | None) -> list[dict[str, object]]:
    """Claude Code logs each block of a response apart, and a result twice."""
    most = {"input": 50, "cache_creation_input": 3000, "cache_read_input": 90_000, "output": 900}
    usage = {f"{kind}_tokens": random.randint(1, count) for kind, count in most.items()}
    message = {"id": f"msg_{_uuid(random)}", "type": "message", "role": "assistant", "stop_reason": stop}
    message["model"], request, call = (
        "claude-sonnet-4-20250514",
        f"req_{_uuid(random)}",
        f"toolu_{_uuid(random)}",
    )
    blocks = [
        {"type": "text", "text": saying},
        {"type": "tool_use", "id": call, "name": "Read", "input": {"file_path": "a.py"}},
    ]
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call, "content": output}]}
    file = {"type": "text", "file": {"filePath": "a.py", "content": output}}
    return [
        *(
            {
                "type": "assistant",
                "requestId": request,
                "message": message | {"content": [it], "usage": usage},
            }
            for it in blocks
        ),
        {"type": "user", "message": result, "toolUseResult": file},
    ]


def _uuid(random: Random) -> str:
    return str(uuid.UUID(int=random.getrandbits(128)))
