"""Over any mix of driving, leaving, going on elsewhere and removing."""

import random
from collections import Counter

import pytest

from tests.support.claude_session import ClaudeSession
from tests.twins.helpers import Driver, tick, twin_of
from zsx.sessions.board import Board
from zsx.sessions.event_queue import Seen
from zsx.store.log import now_ms


class World:
    def __init__(self, sessions, project, seed):
        self.sessions, self.project, self.random = sessions, project, random.Random(seed)
        self.board = Board(sessions)
        self.conversations, self.drivers = [], []
        self.turns, self.removed = Counter(), set()

    def step(self):
        steps = [self.start, self.watch]
        steps += [self.take_over, self.go_on_elsewhere] * 2 * bool(self.conversations)
        steps += [self.prompt, self.prompt, self.clear, self.pane, self.remove] * bool(self.drivers)
        self.random.choice(steps)()

    def start(self):
        self.drivers.append(Driver(self.sessions, self.project))
        self.prompt(self.drivers[-1])

    def watch(self):
        self.go_on_elsewhere(ClaudeSession(self.project))

    def take_over(self):
        self.drivers.append(Driver(self.sessions, self.project, self.random.choice(self.conversations)))

    def go_on_elsewhere(self, claude=None):
        self._count((claude or self.random.choice(self.conversations)).turn("Elsewhere"))
        tick()

    def prompt(self, driver=None):
        self._count((driver or self.random.choice(self.drivers)).turn("Here").claude)

    def clear(self):
        self.prompt(self.random.choice(self.drivers).link(ClaudeSession(self.project)))

    def pane(self):
        driver = self.random.choice(self.drivers)
        driver.close_pane() if driver.lock else driver.open_pane()

    def remove(self):
        self.drivers.remove(driver := self.random.choice(self.drivers))
        if driver.lock:
            driver.close_pane()
        self.removed.update(self.sessions.runtime(driver.id).twins)
        self.sessions.remove(driver.id)
        tick()

    def _count(self, claude):
        self.turns[twin_of(claude)] += 1
        self.conversations += [claude] * (claude not in self.conversations)

    def check(self):
        sessions, total = self.sessions, 110 * self.turns.total()
        rows = sessions.runtimes(hidden_too=True)
        assert Counter(id for row in rows for id in row.twins or [row.id] if id in self.turns) == Counter(
            self.turns.keys()
        )
        assert all(row.twins or row.is_watched or row.open_pane for row in rows)
        by_row = {row.id: row.usage.total.total for row in rows}
        assert by_row == {row.id: sum(110 * self.turns[id] for id in row.twins or [row.id]) for row in rows}
        spent = Counter()
        for item in sessions.spending():
            spent[item.session] += item.spend.total
        assert spent == Counter(by_row)
        assert spent.total() == total
        for row in rows:
            assert sessions.runtime(row.id).usage.total.total == by_row[row.id]
            assert {sessions.find(id) for id in row.twins} <= {row.id}
        listed = {row.id for row in sessions.runtimes()}
        assert by_row.keys() - listed <= self.removed
        self._check_board(listed, total)

    def _check_board(self, listed, total):
        """It hears of the log and of the transcripts in either order."""
        queue = self.sessions.queue
        news = [queue.drain(), [Seen(self.sessions.watched.runtimes(), [])]]
        for items in self.random.sample(news, 2):
            for item in items:
                queue.put(item)
            self.board.drain()
        assert self.board.sessions.keys() == listed
        assert self.board.spent_today(now_ms()).total == total


@pytest.mark.parametrize("seed", range(6))
def test_every_request_counts_once_and_every_conversation_is_one_row(sessions, project, seed):
    world = World(sessions, project, seed)
    for _ in range(18):
        world.step()
        world.check()
