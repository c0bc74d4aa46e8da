"""The model picker: the providers whose keys are there, with the models that they list."""

import re

from zsx.config.endpoints import Provider, providers
from zsx.config.saving import save_setting
from zsx.core.model import ModelError
from zsx.core.text import one_line
from zsx.providers.catalog import list_models
from zsx.ui.dialogs.picker import Choice, Picker
from zsx.ui.dialogs.questions import AskText
from zsx.ui.rows import Row, paragraph, row, span

_ABOUT_SERVER = (
    "The address of a server that speaks OpenAI's Chat Completions, such as llama.cpp, vLLM or LM Studio."
)


class ModelPicker(Picker):
    title = "Model"
    placeholder = "Type to filter, or write provider/model"

    def opened(self) -> None:
        self._providers = providers(self.desk.settings)
        self._listed: dict[str, list[str]] = {}
        self._problems: dict[str, str] = {}
        self._loading = {name for name, provider in self._providers.items() if not provider.key_missing}
        for name in self._loading:
            self.app.run_worker(self._load(self._providers[name]), group="models")

    def closed(self) -> None:
        self.app.workers.cancel_group(self.app, "models")

    def choices(self) -> list[Choice]:
        desk = self.desk
        listed = (f"{name}/{model}" for name, models in self._listed.items() for model in models)
        names = dict.fromkeys([desk.session.model, desk.settings.model, *desk.settings.models, *listed])
        choices = [self._model(name) for name in names if name and "/" in name]  # others only give prices
        if self._loading and not choices:
            return []  # or a hasty Enter would take whatever stood first meanwhile
        choices.append(Choice("Add a local server…", self._ask_for_server, keywords="url"))
        for name, provider in self._providers.items():
            if provider.key_missing:
                choices.append(
                    Choice(name, lambda: None, why_not=f"needs {provider.api_key_env} set before zsx starts")
                )
        return choices

    def matches(self) -> list[Choice]:
        matches, typed = super().matches(), self.text.strip()
        written = re.fullmatch(r"([^/\s]+)/\S+", typed)
        if written and written[1] in self._providers and all(choice.label != typed for choice in matches):
            matches.append(self._model(typed)._replace(note="use as written"))
        return matches

    @property
    def empty(self) -> str:  # type: ignore[override]
        return "Looking for models…" if self._loading else "Nothing matches. Write it as provider/model."

    def footnote(self, width: int) -> list[Row]:
        palette = self.desk.palette
        rows = [
            line for problem in self._problems.values() for line in paragraph(problem, width, palette.error)
        ]
        if self._loading:
            rows.append(row(width, [span(f"Asking {', '.join(sorted(self._loading))}…", palette.muted)]))
        return rows[:5]

    def _model(self, name: str) -> Choice:
        return Choice(
            name, self.desk.doing("model", name), "in use" if name == self.desk.session.model else ""
        )

    async def _load(self, provider: Provider) -> None:
        try:
            self._listed[provider.name] = await list_models(provider)
        except ModelError as error:
            # Ollama is only tried in case it is there.
            if provider.api_key_env or provider.name in self.desk.settings.providers:
                self._problems[provider.name] = one_line(f"{provider.name}: {error.message}", 200)
        self._loading.discard(provider.name)
        self.app.redraw()

    def _ask_for_server(self) -> None:
        self.app.open_dialog(
            AskText(self.app, "Local server", self._add_server, "http://127.0.0.1:8080/v1", _ABOUT_SERVER)
        )

    def _add_server(self, url: str) -> None:
        desk = self.desk
        taken = {name: provider.base_url for name, provider in self._providers.items()}
        names = ("local", *(f"local{number}" for number in range(2, len(taken) + 3)))
        name = next(name for name in names if taken.get(name, url) == url)
        desk.settings = save_setting(desk.sessions.folders.config_file, ("providers", name, "base_url"), url)
        self.app.open_dialog(ModelPicker(self.app))
