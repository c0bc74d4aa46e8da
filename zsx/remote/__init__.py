"""Front ends for a user who is elsewhere: the app in a browser, and chat."""
