"""The demo: real workers, tools and log on a scratch project. Only the model is scripted."""
