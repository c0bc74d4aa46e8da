"""The app as `zsx serve` shows it in a page."""
