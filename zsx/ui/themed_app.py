"""Keeping Textual's own widgets in the palette's colours."""

from textual.app import App

from zsx.ui.palette import Palette, textual_theme


class ThemedApp(App[str], inherit_bindings=False, inherit_css=False):
    # Textual's own rules take long to parse, and the rest of them are for widgets that zsx does not use.
    DEFAULT_CSS = """
    ThemedApp { background: $background; color: $foreground; }
    ThemedApp:ansi { background: ansi_default; color: ansi_default; }
    """

    def __init__(self, palette: Palette) -> None:
        super().__init__(ansi_color=palette.no_color or None)
        self._themes_worn = 0
        self.wear(palette)
        self.stylesheet.set_variables(self.get_css_variables())

    def wear(self, palette: Palette) -> None:
        # Textual reloads its styles only when the theme's name changes, and an edited theme keeps its own.
        theme, previous = textual_theme(palette), self.theme
        self._themes_worn += 1
        theme.name = f"zsx-{self._themes_worn}"
        self.register_theme(theme)
        self.theme = theme.name
        if self._themes_worn > 1:
            self.unregister_theme(previous)

    def refresh_css(self, animate: bool = True) -> None:
        """The first theme is in place before any style is parsed, so start-up need not parse them twice."""
        if self._themes_worn > 1:
            super().refresh_css(animate)
