"""A conversation's mode, model and effort: what the agent offers, and keeping it at what the user chose."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass

from zsx.config.agents import AcpAgent
from zsx.core import events as ev
from zsx.core.driven import AgentModeChanged, AgentOffered, Mirrored, Offer
from zsx.core.errors import UsageError
from zsx.core.text import one_line
from zsx.core.values import Mode
from zsx.drivers.acp import wire
from zsx.drivers.acp.link import AgentError, Link
from zsx.store.journal import Journal

_MOST_OFFERS = 500  # they are saved with the session's state
_NO_MODEL = ("default", "auto")
_NO_EFFORT = ("off", "none", "minimal")


@dataclass
class _Dial:
    current: str
    offers: tuple[Offer, ...]
    option: str | None = None  # the id of its config option, if it is one

    @property
    def ids(self) -> list[str]:
        return [offer.id for offer in self.offers]


def offers(entries: list[wire.Entry]) -> tuple[Offer, ...]:
    return tuple(_each_offer(entries))[:_MOST_OFFERS]


def _each_offer(entries: list[wire.Entry]) -> Iterator[Offer]:
    for entry in entries:
        if entry.options is not None:
            yield from _each_offer(entry.options)
        elif id := entry.value or entry.model_id or entry.id or entry.name:
            hint = entry.input.hint if entry.input else None
            yield Offer(id, *(one_line(text or "", 160) for text in (entry.name, entry.description, hint)))


def listed(offered: tuple[Offer, ...]) -> str:
    return f"It offers {one_line(', '.join(offer.id for offer in offered), 600) or 'none'}."


class Dials:
    """Of one run of the agent's program."""

    def __init__(self, journal: Journal, link: Link) -> None:
        self._journal, self._state, self._link = journal, journal.state, link
        self._agent: AcpAgent = link.agent
        self._dials: dict[str, _Dial] = {}
        self._usual_effort: str | None = None
        self._is_set = False  # until then, the agent's mode and model are no news
        self._turning = asyncio.Lock()

    @property
    def allows_all(self) -> bool:
        """In auto mode zsx says yes itself to an agent that has no such mode."""
        return self._state.mode == "auto" and "auto" not in self._own_modes()

    def take(self, said: wire.Opened) -> None:
        before = {name: dial.current for name, dial in self._dials.items()}
        if said.modes:
            self._dials["mode"] = _Dial(said.modes.current_mode_id, offers(said.modes.available_modes))
        if said.models:
            self._dials["model"] = _Dial(said.models.current_model_id, offers(said.models.available_models))
        for option in reversed(said.config_options or ()):
            if isinstance(option.current_value, str):
                dial = _Dial(option.current_value, offers(option.options or []), option.id)
                self._dials[option.category or option.id] = dial
        modes, models = (
            self._dials[name].offers if name in self._dials else () for name in ("mode", "model")
        )
        if (modes, models) != (self._state.driven.modes, self._state.driven.models):
            self._journal.record(AgentOffered(modes, models))
        for name, was in before.items():
            if (now := self._dials[name].current) != was:
                self._follow(name, now)

    def take_mode(self, own: str) -> None:
        if (dial := self._dials.get("mode")) and own and own != dial.current:
            dial.current = own
            self._follow("mode", own)

    def doubt_mode(self) -> None:
        """For a change that is told in words, which a model could write too: the user's choice is set again."""
        if dial := self._dials.get("mode"):
            dial.current = ""

    async def apply(self, conversation: str, *, only_mode: bool = False) -> None:
        async with self._turning:
            if not only_mode:
                await self._apply_model(conversation)  # first, as a model may take modes and efforts away
                await self._apply_effort(conversation)
            await self._apply_mode(conversation)

    async def _apply_mode(self, conversation: str) -> None:
        applied = None
        while (
            choice := self._latest(ev.ModeChanged, AgentModeChanged)
        ) != applied:  # the user may choose again
            dial, applied = self._dials.get("mode"), choice
            own = choice.event.mode if isinstance(choice.event, AgentModeChanged) else None
            if not (dial and own in dial.ids):
                own = self._own_for(self._state.mode, warns=True)
            if dial and own:
                await self._set(conversation, "mode", own)
        self._is_set = True
        if (dial := self._dials.get("mode")) and dial.current:
            self._follow_mode(dial.current)

    def _latest(self, *kinds: type[ev.StoredEvent]) -> ev.Record:
        *_, last = self._journal.log.read(self._state.id, only=[ev.SessionStarted, *kinds])
        return last

    def _own_modes(self) -> dict[Mode, str]:
        ids = self._dials["mode"].ids if "mode" in self._dials else []
        return {mode: own for mode, own in self._agent.modes.items() if own in ids}

    def _own_for(self, mode: Mode, *, warns: bool = False) -> str | None:
        """One that the agent lacks gives way to asking. Nothing stands in for ask or plan."""
        modes, agent = self._own_modes(), self._agent
        if mode in modes or not warns:
            return modes.get(mode) or modes.get("ask")
        fix = f"{listed(self._state.driven.modes)} Name one in agents.{agent.name}.modes"
        if mode == "plan" or (mode != "auto" and "ask" in agent.modes and "ask" not in modes):
            raise UsageError(f"{agent.label} has no mode for “{mode}”. {fix}.{mode}, or choose another mode.")
        warning = f"{agent.label} has no mode for “edit”, so it asks as it usually does. {fix}.edit."
        if mode == "edit" and warning not in self._state.warnings:
            self._journal.record(ev.SystemNote("warning", warning))
        return modes.get("ask")

    def _follow(self, name: str, now: str) -> None:
        """A change that the agent made by itself."""
        if not self._is_set or self._turning.locked():
            return
        if name == "mode":
            self._follow_mode(now)
        elif name == "model" and now != self._state.model:
            self._journal.record(ev.ModelChanged(now))

    def _follow_mode(self, now: str) -> None:
        state = self._state
        mode, usual = state.mode, self._own_for(state.mode)
        if now != usual:
            unnamed: Mode = "ask" if usual and mode in ("plan", "auto") else mode
            mode = next((each for each, own in self._own_modes().items() if own == now), unnamed)
        changes = [ev.ModeChanged(mode)] if mode != state.mode else []
        if changes or now != state.driven.mode:
            self._journal.record(*changes, AgentModeChanged(now))

    async def _apply_model(self, conversation: str) -> None:
        dial, wanted = self._dials.get("model"), self._state.model
        try:
            if wanted and dial:
                await self._set(conversation, "model", wanted)
            elif wanted:
                raise UsageError(
                    f"{self._agent.label} lets no model be chosen. Choose it in its own settings."
                )
        except UsageError as error:
            # A transcript may name its model otherwise, or one that has since been retired.
            if not isinstance(self._latest(ev.ModelChanged, Mirrored).event, Mirrored):
                raise
            self._journal.record(ev.SystemNote("warning", str(error)))
        finally:
            now = self._dials["model"].current if dial else ""
            if self._state.model == wanted != now and (wanted or now not in _NO_MODEL):
                self._journal.record(ev.ModelChanged(now))

    async def _apply_effort(self, conversation: str) -> None:
        dial, wanted = self._dials.get("thought_level"), self._state.effort
        if wanted is None:
            if dial and self._usual_effort in dial.ids:
                await self._set(conversation, "thought_level", self._usual_effort or "")
            return
        names = _NO_EFFORT if wanted == "off" else (wanted,)
        if not (dial and (level := next((name for name in names if name in dial.ids), None))):
            self._journal.record(ev.EffortChanged(None))
            offered = listed(dial.offers if dial else ())
            raise UsageError(f"{self._agent.label} has no effort “{wanted}” for this model. {offered}")
        self._usual_effort = self._usual_effort or dial.current
        await self._set(conversation, "thought_level", level)

    async def _set(self, conversation: str, name: str, value: str) -> None:
        dial = self._dials[name]
        if value == dial.current:
            return
        method, params = f"session/set_{name}", {f"{name}Id": value}
        if dial.option:
            method, params = "session/set_config_option", {"configId": dial.option, "value": value}
        try:
            answer = await self._link.ask(method, {"sessionId": conversation, **params}, wire.Opened)
        except AgentError as error:
            what = f"the {name.replace('_', ' ')} “{one_line(value, 80)}”"
            raise UsageError(
                f"{self._agent.label} refused {what}: {error.said}. {listed(dial.offers)}"
            ) from None
        self._dials[name].current = value
        self.take(answer)
