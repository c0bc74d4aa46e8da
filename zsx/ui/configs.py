"""The config of the repository that the open session is in. It is read again only once a file has changed."""

import time
from pathlib import Path
from typing import NamedTuple

from zsx.agent.configuration import config_owner
from zsx.config.files import stamp_of
from zsx.config.folders import Folders
from zsx.config.layers import REPOSITORY_FILE, Layers, load_layers
from zsx.config.trust import trust_file
from zsx.core.errors import ZsxError

_FRESH_S = 1.0


class _Reading(NamedTuple):
    at: float
    stamp: object
    layers: Layers | ZsxError


class Configs:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._readings: dict[str, _Reading] = {}

    def at(self, cwd: str) -> Layers | ZsxError:
        """The same object for as long as nothing has changed."""
        now, last = time.monotonic(), self._readings.get(cwd)
        if last and now - last.at < _FRESH_S:
            return last.layers
        try:
            checkout, repository = config_owner(Path(cwd))
            files = (
                self._folders.config_file,
                checkout / REPOSITORY_FILE,
                trust_file(self._folders, repository),
            )
            stamp: object = [stamp_of(path) for path in files]
            is_same = last and last.stamp == stamp
            layers = last.layers if last and is_same else load_layers(self._folders, checkout, repository)
        except ZsxError as error:
            layers = error
        self._readings[cwd] = _Reading(now, stamp, layers)
        return layers

    def forget(self) -> None:
        self._readings.clear()
