"""Valid input, spoilt at random. A property takes one `random`, so that a coverage-guided fuzzer can drive it too."""

import json
import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

EXAMPLES = int(os.environ.get("ZSX_TEST_EXAMPLES", 0))
ODD_TEXT = [
    *["\n", "\n\n", "\r", "\r\n", "\t", " ", "    ", "\0", "\x01", "\x07", "\x7f", "\x85", "\x9b", "\xa0"],
    *["\x1b", "\x1b[31m", "\x1b]8;;x\x07", "\u2028", "\u202e", "\ufeff", "\u200d", "\ud83d", "\ude00"],
    *["é", "e\u0301", "ß", "İ", "²", "٣", "日本語", "😀", "❤️", "👩‍👩‍👧", "🇩🇪", "9" * 30, "-1", "x" * 90],
    *"\"'`\\/{}[]()<>%$*.,:;=#@|&~-+0",
]
_ODD_TIMES = [
    *["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "1969-12-31T23:59:59Z", "2026-02-30"],
    *["2026-05-28T20:26:40", "2026-05-28 20:26", "2199-01-01T00:00:00Z", "2026-05-28T20:26:40.0005Z"],
]
# As JSON's own text, since Python cannot write some of them.
_ODD_JSON = [
    *[
        "NaN",
        "Infinity",
        "-Infinity",
        "1e999",
        "1e308",
        "-1e308",
        "1e18",
        "0.5",
        "-0.0",
        "9" * 400,
        "9" * 5000,
    ],
    *(str(sign * 2**bits) for bits in (0, 31, 36, 62, 63, 64) for sign in (1, -1)),
    *["0", "null", "null", "true", "false", '""', '""', "[]", "{}", "[null]", "[{}]", '[""]', '"\\ud800"'],
    *("[" * depth + "]" * depth for depth in (90, 400, 900, 100_000)),
    *('{"content":' * depth + "{}" + "}" * depth for depth in (90, 300, 450, 700, 900, 5000)),
]
_VERBATIM = re.compile(r'"verbatim:(\d+)"')


def fuzzed(examples):
    """ZSX_TEST_EXAMPLES takes the place of `examples`, and lifts the limit on time."""

    def decorate(test):
        test = settings(max_examples=EXAMPLES or examples)(
            given(random=st.randoms(use_true_random=True))(test)
        )
        return pytest.mark.timeout(0)(test) if EXAMPLES else test

    return decorate


def jumble(random, bits, most):
    return "".join(random.choice(bits) for _ in range(random.randint(0, most)))


def pieces(random, whole):
    cuts = sorted(random.randint(0, len(whole)) for _ in range(random.choice([0, 1, 5, 30])))
    return [whole[start:end] for start, end in zip([0, *cuts], [*cuts, len(whole)], strict=True)]


def spoilt_text(random, text, bits=ODD_TEXT):
    for _ in range(random.randint(1, 3)):
        at, other = random.randint(0, len(text)), random.randint(0, len(text))
        put = random.choice(["", random.choice(bits), random.choice(bits), text[other : other + 40]])
        text = text[:at] + put + text[at + random.choice([0, 0, 1, 1, 10, len(text)]) :]
    return text


def spoilt_list(random, items):
    """With a few dropped, repeated or moved."""
    items = list(items)
    for _ in range(random.choice([0, 0, 1, 3])):
        if items:
            item = items.pop(random.randrange(len(items)))
            for _ in range(random.randint(0, 2)):
                items.insert(random.randint(0, len(items)), item)
    return items


def spoilt_records(random, records):
    """JSON values with fields dropped, of another type, or taken from elsewhere, which makes links into cycles."""
    records = spoilt_list(random, json.loads(json.dumps(records)))
    places = [place for record in records for place in _places(record)]
    for _ in range(random.choice([1, 2, 4, 10]) if places else 0):
        holder, key, value = random.choice(places)
        way = random.random()
        if way < 0.15 and isinstance(holder, dict):
            holder.pop(key, None)
        elif way < 0.35:
            alike = [each for _, _, each in places if type(each) is type(value)]
            holder[key] = json.loads(json.dumps(random.choice(alike)))
        elif way < 0.55 and isinstance(value, str):
            is_time = re.match(r"\d{4}-", value)
            holder[key] = random.choice(_ODD_TIMES) if is_time else spoilt_text(random, value)
        elif way < 0.8 and type(value) is int:
            holder[key] = random.choice([1, -1]) * 2 ** random.choice([0, 36, 52, 63, 64, 1400])
        elif isinstance(value, str) and value.startswith("{"):  # arguments, as JSON inside JSON
            holder[key] = f'{{"command": {random.choice(_ODD_JSON)}}}'
        else:
            holder[key] = f"verbatim:{random.randrange(len(_ODD_JSON))}"
    return records


def as_json(record):
    return _VERBATIM.sub(lambda match: _ODD_JSON[int(match[1]) % len(_ODD_JSON)], _compact(record))


def spoilt_lines(random, records):
    """Each record's JSON, of which one may be damaged as bytes too."""
    lines = [as_json(record).encode() for record in spoilt_records(random, records)]
    if lines and random.random() < 0.2:
        at = random.randrange(len(lines))
        lines[at] = spoilt_text(random, lines[at].decode()).encode(errors="surrogatepass")
    return lines


def _compact(record):
    return json.dumps(record, separators=(",", ":"))


def _places(value):
    members = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, member in members:
        yield value, key, member
        yield from _places(member)
