"""A model that keeps an agent at work, with calls that leave proof of each time that they ran."""

import itertools
import re
import time

from tests.support.model_server import Call, Say

BODY = "".join(f"line {number} of a long file\n" for number in range(4000))
EDITED, LEDGER = "edited.txt", "ran.txt"
MARK = re.compile(r"mark-\d+-")
_HEARD = re.compile(r"(?:prompt|output)-\d+-")


def written(mark):
    return f"{mark}\n" * 40 + "the end\n"


class Pause:
    """Holds a reply open, as an Event would."""

    def __init__(self, seconds):
        self._until = time.monotonic() + seconds

    def is_set(self):
        return time.monotonic() > self._until


class BusyModel:
    def __init__(self, random):
        self._random, self.numbers = random, itertools.count()
        self.heard = set()  # the prompts and outputs that it was sent
        self.rest()

    def rest(self):
        self.work([], 0, 0, 0)

    def work(self, kinds, words, pause_s, endings):
        """From now on it makes calls of these kinds, and ends only so many turns."""
        self._kinds, self._words, self._pause_s, self._endings = kinds, words, pause_s, endings

    def __call__(self, received):
        self.heard.update(_HEARD.findall(received.text))
        random, kinds, pause = self._random, self._kinds, Pause(self._pause_s * self._random.random())
        is_subagent = received.first_prompt.startswith("errand")
        if not received.tools:
            return Say("The gist.", hold=pause)
        if not kinds or (is_subagent and len(received.messages) > 1):
            return Say("Done.")
        if self._endings and not is_subagent and random.random() < 0.3:
            self._endings -= 1
            return Say("Done.", hold=pause)
        calls = [self._call(random.choice(kinds), is_subagent) for _ in range(random.randint(1, 3))]
        text = f"Reply {next(self.numbers)}. " + "word " * self._words
        return Say(text, *calls, reasoning=random.choice(["", "Hm."]), hold=pause)

    def _call(self, kind, is_subagent):
        number = next(self.numbers)
        mark = f"mark-{number}-"
        if kind == "edit":
            return Call("edit", path=EDITED, old="the end", new=f"{mark}\nthe end")
        if kind == "write":
            return Call("write", path=f"made/{number % 3}.txt", content=written(mark))
        if kind == "job":
            return Call("bash", command=f"echo {mark} >> {LEDGER}; sleep 300", background=True)
        if kind == "task" and not is_subagent:
            return Call("task", prompt=f"errand {number}", background=self._random.random() < 0.5)
        if kind == "read":
            return Call("read", path=EDITED, offset=number % 4000 + 1, limit=3)
        straggler = "sleep 300 >/dev/null 2>&1 &"
        return Call(
            "bash", command=f"echo {mark} >> {LEDGER}; {straggler} sleep 0.01; echo output-$(({number}))-"
        )
