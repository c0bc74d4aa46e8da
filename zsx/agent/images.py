"""Putting images' bytes, which the log keeps apart, back into a request."""

from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.history import without_images
from zsx.core.model import HistoryItem
from zsx.store.log import Log


class Images:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._in_use: dict[str, bytes | None] = {}

    def filled_in(self, messages: list[HistoryItem]) -> list[HistoryItem]:
        """An image that is not here, as in an import, leaves its name."""
        known, self._in_use = self._in_use, {}
        for index, message in enumerate(messages):
            if type(message) is not ev.AssistantMessage and message.images:
                images = []
                for image in message.images:
                    data = known.get(image.digest) or self._log.blob(image.digest)
                    self._in_use[image.digest] = data
                    images.append(replace(image, data=data or b""))
                is_whole = all(image.data for image in images)
                messages[index] = (
                    replace(message, images=tuple(images)) if is_whole else without_images(message)
                )
        return messages
