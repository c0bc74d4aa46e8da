"""A theme as the styles that the app draws with."""

from typing import TYPE_CHECKING

from msgspec.structs import asdict
from rich.style import Style

from zsx.config.themes import Theme

if TYPE_CHECKING:
    from textual.theme import Theme as TextualTheme

_PLAIN = Style()
_BOLD = Style(bold=True)
_DIM = Style(dim=True)
_REVERSE = Style(reverse=True, dim=False)


class Palette:
    """Where there is no colour to use, a style falls back on bold, dim or reverse."""

    def __init__(self, theme: Theme, no_color: bool = False) -> None:
        self.theme = theme
        self.no_color = no_color
        colors = theme.colors
        self.text = self._ink(colors.text)
        self.muted = self._ink(colors.muted, _DIM)
        self.border = self._ink(colors.border, _DIM)
        self.accent = self._ink(colors.accent, _BOLD)
        self.success = self._ink(colors.success)
        self.warning = self._ink(colors.warning, _BOLD)
        self.error = self._ink(colors.error, _BOLD)
        self.info = self._ink(colors.info)
        self.on_background = self._shade(colors.background)
        self.on_surface = self._shade(colors.surface)
        self.on_highlight = self._shade(colors.highlight, _REVERSE)
        self.on_selection = self._shade(colors.selection, _REVERSE)
        self.on_added = self._shade(colors.added)
        self.on_removed = self._shade(colors.removed)
        fallbacks = {"comment": _DIM, "keyword": _BOLD}
        self.syntax = {
            role: self._ink(color, fallbacks.get(role, _PLAIN))
            for role, color in asdict(theme.syntax).items()
        }

    def _ink(self, color: str, fallback: Style = _PLAIN) -> Style:
        return fallback if self.no_color or color == "default" else Style(color=color)

    def _shade(self, color: str, fallback: Style = _PLAIN) -> Style:
        return fallback if self.no_color or color == "default" else Style(bgcolor=color)


def textual_theme(palette: Palette) -> "TextualTheme":
    """The same colours for Textual's own widgets."""
    # Imported here so that text can be laid out without loading Textual.
    from textual.theme import Theme as TextualTheme

    css = {
        key: "ansi_default" if palette.no_color else color if color.startswith("#") else f"ansi_{color}"
        for key, color in asdict(palette.theme.colors).items()
    }
    ansi = any(color.startswith("ansi_") for color in css.values())
    dark = palette.theme.dark
    # Textual cannot reverse a screen selection, so that one needs real colours.
    shaded = css["selection"] != "ansi_default"
    selection, selected = (css["selection"], css["text"]) if shaded else ("ansi_cyan", "ansi_black")
    variables = {
        "surface": css["surface"],
        "panel": css["surface"],
        "boost": "transparent",
        "border": css["border"],
        "border-blurred": css["border"],
        "text": css["text"],
        "text-muted": css["muted"],
        "text-disabled": css["muted"],
        "foreground-muted": css["muted"],
        "block-cursor-background": css["highlight"],
        "block-cursor-foreground": css["text"],
        "input-cursor-background": "ansi_default" if ansi else css["accent"],
        "input-cursor-foreground": "ansi_default" if ansi else css["background"],
        "input-cursor-text-style": "reverse" if ansi else "none",
        "input-selection-background": selection,
        "input-selection-foreground": selected,
        "screen-selection-background": selection,
        "screen-selection-foreground": selected,
        "scrollbar": css["border"],
        "scrollbar-hover": css["muted"],
        "scrollbar-active": css["accent"],
        "scrollbar-background": css["background"],
        "scrollbar-background-hover": css["background"],
        "scrollbar-background-active": css["background"],
        "ansi-background": "ansi_black" if dark else "ansi_white",
        "ansi-foreground": "ansi_white" if dark else "ansi_black",
    }
    return TextualTheme(
        name=palette.theme.name,
        primary=css["accent"],
        secondary=css["info"],
        accent=css["accent"],
        success=css["success"],
        warning=css["warning"],
        error=css["error"],
        foreground=css["text"],
        background=css["background"],
        surface=css["surface"],
        panel=css["surface"],
        dark=dark,
        ansi=ansi,
        variables=variables,
    )
