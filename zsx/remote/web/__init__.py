"""The web view: a server that runs the app once for each page."""
