"""Typing at an agent's own interface. Nothing is pressed blindly: the screen is read before and after."""

import asyncio
import re
import time
from collections.abc import Callable

from zsx.core import commands as cmd
from zsx.core.driven import Pane
from zsx.core.errors import Refusal, UsageError, ZsxError
from zsx.drivers.panes.backends.backend import Backend, Key
from zsx.drivers.panes.screens.choosing import Choosing
from zsx.drivers.panes.screens.menus import Menu, picks_for
from zsx.drivers.panes.screens.reading import Sight
from zsx.drivers.panes.screens.screen import squeezed
from zsx.drivers.panes.screens.terminal import Terminal

_READY_S = 10.0
_SHOW_S = 10.0
_AFTER_PASTE_S = 0.2  # a sooner Enter is taken for part of the paste
_TAKE_S = 1.0
_STOP_S = 3.0
_YOUNG_S = 60
_ENTERS = 4
_MOST_UNFOLDED = 800  # characters; a longer one is a quotation in any case
_CLEAR_ROW: tuple[Key, ...] = ("ctrl+u", "backspace")
_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f]")
# Enter would complete such a word, or begin a new line.
_OPEN_END = re.compile(r"(?:(?<!\S)[@/$#:]\S*|\\)\Z")


class Keyboard:
    """Keep one for as long as the pane: it knows which text in the input is its own."""

    def __init__(self, backend: Backend, pane: Pane, agent: str | None) -> None:
        self._terminal = Terminal(backend, pane, agent)
        self._rules = self._terminal.rules
        self._name = self._rules.label
        self._turn = asyncio.Lock()
        self._young_until = pane.process_started + _YOUNG_S
        self._pasted = ""  # last
        self._shown: str | None = ""  # what the input made of it; None until that is seen

    async def submit(self, text: str) -> None:
        """After a Refusal the prompt has not been sent, and may be given again."""
        async with self._turn:
            await self._submit(self._typable(text))

    async def answer(self, menu: Menu, answer: cmd.Answer) -> None:
        picks = picks_for(menu, answer)
        told = picks.told and self._typable(picks.told)
        async with self._turn:
            await Choosing(self._terminal, menu).choose(
                picks._replace(written=_CONTROLS.sub("", picks.written))
            )
            if told:
                await self._terminal.watch(lambda sight: sight.doing == "idle", _STOP_S)
                try:
                    await self._submit(told)
                except ZsxError as error:
                    raise ZsxError(f"It was denied, but your words did not follow. {error}") from error

    async def interrupt(self) -> None:
        async with self._turn:
            before = await self._terminal.look()
            if before.doing == "idle":  # the turn may be about to show
                before = await self._terminal.watch(lambda sight: sight.doing != "idle", _TAKE_S)
            if before.doing == "idle":
                return  # where a second Esc would open the agent's rewind
            if before.doing == "working" and (is_inserting := self._rules.turn.inserting.search)(before.text):
                await self._terminal.press("escape")
                await self._terminal.watch(lambda sight: not is_inserting(sight.text), _TAKE_S)
                await asyncio.sleep(_AFTER_PASTE_S)
            if (await self._terminal.look()).doing != "idle":
                for at, key in enumerate(("escape",) if before.menu else self._rules.turn.interrupt):
                    await asyncio.sleep(_AFTER_PASTE_S if at else 0)
                    await self._terminal.press(key)
            after = await self._terminal.watch(
                lambda sight: sight.doing != "working" and not (sight.menu and sight.menu == before.menu),
                _STOP_S,
            )
            if after.doing == "working":
                raise ZsxError(f"{self._name} is still working. Stop it again, or attach.")
            if before.draft == "":  # so any text there now is the prompt, put back
                after = await self._terminal.watch(lambda sight: sight.draft, _AFTER_PASTE_S)
                if after.draft and (
                    self._holds(after.draft) or squeezed(after.draft) in squeezed(before.text)
                ):
                    await self._clear(after)

    def _typable(self, text: str) -> str:
        text = _CONTROLS.sub("", re.sub(r"\r\n?", "\n", text)).rstrip()
        if not text:
            raise UsageError("The prompt is empty. Write something to send.")
        if self._rules.input.shell.search(text) and self._rules.input.shell.search(text := f" {text}"):
            raise UsageError(
                f"{self._name} runs text that begins with “!” as a shell command, without asking. "
                "Put a word before it, or attach to run it."
            )
        is_open = _OPEN_END.search(text[-500:]) and not self._rules.input.listed.search(text)
        return f"{text} " if is_open else text

    async def _submit(self, text: str) -> None:
        if not self._rules.input.boxes:
            await self._submit_unseen(text)
            return
        if not self._pasted and time.time() < self._young_until:
            await asyncio.sleep(self._rules.input.warm_up_s)
        await self._make_room()
        self._pasted, self._shown = text, None
        await self._terminal.paste(text)
        sight = await self._settled(lambda sight: self._holds(sight.draft))
        # Claude Code gives its model a folded paste as a quotation.
        if (
            len(text) <= _MOST_UNFOLDED
            and self._holds(sight.draft)
            and self._rules.input.unfolds.search(sight.text)
        ):
            folded = sight.draft
            await self._terminal.paste(text)
            sight = await self._settled(lambda sight: sight.draft != folded)
            if self._rules.input.folded.search(sight.draft or "") and not self._rules.input.folded.search(
                text
            ):
                raise ZsxError(
                    f"{self._name} did not unfold the prompt, so it was not sent. Attach to see why."
                )
        self._refuse_under_menu(sight)
        if not self._holds(sight.draft):
            raise ZsxError(
                f"{self._name} does not show the whole prompt, so it was not sent. Attach to see why."
            )
        self._shown = sight.draft
        for _ in range(_ENTERS):
            sight = await self._terminal.confirm(
                "enter", lambda sight: not self._is_own(sight.draft), _TAKE_S
            )
            if not self._is_own(sight.draft):
                break
        if self._is_own(sight.draft) or squeezed(sight.draft or "").startswith(squeezed(text)[:-1] or "\n"):
            raise ZsxError(
                f"{self._name} did not take the prompt, which is still in its input. Attach to send it."
            )

    async def _settled(self, shows_paste: Callable[[Sight], bool]) -> Sight:
        await self._terminal.watch(lambda sight: sight.menu or shows_paste(sight), _SHOW_S)
        await asyncio.sleep(_AFTER_PASTE_S)
        return await self._terminal.look()

    async def _make_room(self) -> None:
        if self._shown is None:  # the last paste was given up, and may yet show
            await self._terminal.watch(lambda sight: sight.menu or sight.draft, _TAKE_S)
        sight = await self._terminal.watch(lambda sight: sight.menu or sight.draft is not None, _READY_S)
        if self._is_own(sight.draft):
            sight = await self._clear(sight)
        self._refuse_under_menu(sight)
        if sight.draft is None:
            raise Refusal(
                f"{self._name} does not show its input, so the prompt was not sent. Attach to see why."
            )
        if sight.draft:
            raise Refusal(
                f"{self._name}'s input holds a draft, “{' '.join(sight.draft.split())[:40]}”, so the prompt was "
                "not sent. Attach, and send or delete the draft."
            )

    async def _submit_unseen(self, text: str) -> None:
        """To a program whose input cannot be told from the rest. Enter is pressed once."""
        before = await self._terminal.watch(lambda sight: sight.text, _TAKE_S)
        self._refuse_under_menu(before)
        await self._terminal.paste(text)
        sight = await self._settled(lambda sight: sight.text != before.text)
        self._refuse_under_menu(sight)
        if sight.text == before.text:
            raise ZsxError(
                f"{self._name} does not show the prompt, so Enter was not pressed. Attach to see why."
            )
        await self._terminal.press("enter")

    def _refuse_under_menu(self, sight: Sight) -> None:
        if sight.menu or (sight.draft is None and self._rules.input.question.search(sight.text)):
            raise Refusal(f"{self._name} is asking something, so the prompt was not sent. Answer that first.")

    def _holds(self, draft: str | None) -> bool:
        """Whether it is the last paste: whole, folded, or the end of it in an input that has scrolled."""
        if not draft or not self._pasted:
            return False
        pasted = squeezed(self._pasted)
        pieces = [squeezed(piece) for piece in self._rules.input.folded.split(draft)]
        if len(pieces) > 1:
            return all(piece in pasted for piece in pieces)
        if pasted.startswith("/") and pieces[0].startswith((f"{pasted}[", f"{pasted}<")):
            return True  # with the command's hint, on a screen without colours
        return pieces[0] == pasted or (draft.count("\n") > 1 and pasted.endswith(pieces[0]))

    def _is_own(self, draft: str | None) -> bool:
        """One folded paste looks much like another, so it must be the very one that was seen."""
        if draft and self._shown is not None and self._rules.input.folded.search(draft):
            return draft == self._shown
        return self._holds(draft)

    async def _clear(self, sight: Sight) -> Sight:
        """Row by row, as Ctrl+C could end the agent."""
        has_appended = False
        while draft := sight.draft:
            await self._terminal.press(*_CLEAR_ROW * (draft.count("\n") + 1))
            sight = await self._changed(draft)
            if sight.draft == draft:
                if has_appended:
                    break
                await self._terminal.type("A")  # vim's normal mode keeps the last character
                sight, has_appended = await self._changed(draft), True
        return sight

    async def _changed(self, draft: str) -> Sight:
        return await self._terminal.watch(lambda sight: sight.draft != draft, _TAKE_S)
