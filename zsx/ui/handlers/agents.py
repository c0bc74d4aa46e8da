"""Choosing another agent, its modes and its models, and going on with a watched session in it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from zsx.config.toml_files import suggestion
from zsx.core import commands as cmd
from zsx.core.driven import NATIVE, Offer
from zsx.core.errors import UsageError
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.core.values import MODES
from zsx.ui.agents import like_mode, name_of, require_agent
from zsx.ui.handlers.managing import ManagingHandlers


class AgentHandlers(ManagingHandlers):
    _continuing = ""  # the watched session, until the one that goes on with it is there

    def why_not(self, action: str) -> str | None:
        if (reason := super().why_not(action)) or action != "continue":
            return reason
        return None if self.desk.session.is_watched else "this is no watched session"

    def do_agent(self, name: str = "") -> None:
        if name:
            self.choose_agent(name, keeps=self.desk.lacks_model)  # a newcomer has no other default
        else:
            from zsx.ui.dialogs.agents import AgentPicker

            self.app.open_dialog(AgentPicker(self.app))

    def choose_agent(self, name: str, *, keeps: bool) -> None:
        desk = self.desk
        require_agent(desk.settings, name)
        if keeps and name != desk.settings.agent:
            self._save("agent", name)
        if not desk.is_blank:
            self.app.handlers.do_new(desk.folder if Path(desk.folder).is_dir() else "")
        desk.start_with(name)
        self.app.enter("composer")
        if name == NATIVE and desk.lacks_model:
            self.do_model()
        else:
            desk.say(
                f"{desk.agent_label(name)} is the default now" if keeps else f"Using {desk.agent_label(name)}"
            )

    def do_mode(self, name: str = "") -> None:
        """Another agent's mode that asks for nothing is never come upon: it must be named."""
        desk, state, modes = self.desk, self.desk.session, self.desk.session.driven.modes
        if not modes:
            is_next = state.is_driven and not name and state.mode in MODES[-2:]
            super().do_mode(MODES[0] if is_next else name)
            return
        ids = [mode.id for mode in modes]
        if name:
            mode = _offer_named(modes, name, "mode", desk.agent_modes.items())
        else:
            at = ids.index(desk.agent_mode) + 1 if desk.agent_mode in ids else 0
            careful = (
                it for it in (*modes[at:], *modes[:at]) if like_mode(it.id, desk.agent_modes) != "auto"
            )
            mode = next(careful, modes[at - 1])
        if state.id:
            self.tell_worker(cmd.SetAgentMode(mode.id))
        state.driven.mode = mode.id  # ahead of its event, so that two quick presses go two modes on
        desk.say(": ".join(filter(None, (name_of(modes, mode.id), one_line(mode.description)))))

    def do_model(self, name: str = "") -> None:
        state = self.desk.session
        if not state.is_driven:
            super().do_model(name)
        elif not name:
            from zsx.ui.dialogs.agents import AgentModelPicker

            self.app.open_dialog(AgentModelPicker(self.app))
        else:
            model = _offer_named(state.driven.models, name, "model")
            if state.id:
                self.tell_worker(cmd.SetModel(model.id))
            else:
                state.model = model.id
            name = name_of(state.driven.models, model.id)
            self.desk.say(f"{name} from the next turn on" if state.in_turn else f"Using {name}")

    def do_continue(self, *, sends: bool = False) -> None:
        from zsx.sessions.agents import continue_session, why_not_continue

        app, desk, state = self.app, self.desk, self.desk.session
        if self._continuing == state.id:
            return

        def make() -> str:
            try:
                fresh = desk.sessions.runtime(state.id)  # an idle agent that is killed changes no file
                if reason := why_not_continue(desk.settings, fresh):
                    reason = reason.replace(f"`zsx fork {state.id[:8]}`", "/fork")
                    lead = f"Write to it in {desk.agent_label(state.agent)}. " * (sends and fresh.agent_open)
                    raise UsageError(f"zsx only watches this session. {lead}{reason}")
                return continue_session(desk.sessions, fresh)
            finally:
                self._continuing = ""

        self._continuing = state.id
        app.clerk.do(make, lambda session: self.gone_on(state, session, sends=sends), "Taking the session up")

    def gone_on(self, state: SessionRuntime, session: str, *, sends: bool) -> None:
        app, desk = self.app, self.desk
        app.take_events()
        self.go_on_as(state.id, session)
        desk.roster.include(session)
        desk.say(f"Going on in {desk.agent_label(state.agent)}")
        if desk.session.id == session:
            app.enter("composer")
            if sends:
                app.handlers.do_send()

    def go_on_as(self, old: str, new: str) -> None:
        """A driven session has taken another's row. Its draft follows, and so does the user."""
        app, desk = self.app, self.desk
        desk.roster.replace(old, new)
        app.composer.move_draft(old, new)
        if old in (desk.shown.id, desk.shown.owner):
            app.show(new)


def _offer_named(
    offers: Sequence[Offer], name: str, kind: str, aliases: Iterable[tuple[str, str]] = ()
) -> Offer:
    by_id = {offer.id: offer for offer in offers}
    known = {alias: by_id[id] for alias, id in aliases if id in by_id}
    known |= {word.casefold(): offer for offer in offers for word in (offer.name, offer.id)}
    if offer := by_id.get(name) or known.get(name.casefold()):
        return offer
    raise UsageError(f'The agent has no {kind} "{one_line(name, 40)}". {suggestion(name, by_id)}')
