"""Cover thumbnails. They are decoded when a reply arrives, so a frame only looks them up."""

import io
from functools import partial

import pygame
from pygame import Surface

from pats_protocol.verbs.explanation import Cover, CoverResult
from pats_remote.rollers.model.roller import Card
from pats_remote.room_client import RoomClient

MAX_CACHE_BYTES = 4 << 20
MIN_CACHED_COVERS = 32  # exceeds the visible count, which must never be evicted
BYTES_PER_PIXEL = 4

type CoverKey = tuple[str, str]


class CoverCache:
    """An LRU cache of square images of `size_px`, with at most one request in flight."""

    def __init__(self, room: RoomClient, size_px: int) -> None:
        self._room, self._size_px = room, size_px
        self._capacity = max(MIN_CACHED_COVERS, MAX_CACHE_BYTES // (BYTES_PER_PIXEL * size_px**2))
        self._images: dict[CoverKey, Surface | None] = {}
        """None if the song has no cover, or the request failed."""
        self._last_miss: tuple[CoverKey, str] | None = None
        self._is_awaiting_reply = False

    def get_image(self, card: Card) -> Surface | None:
        """Return the cover of a song or an album, if it is cached. Otherwise record the miss."""
        if (uri := card.cover_uri) is None:
            return None
        album = card.song.album if card.song else card.title
        key = (uri.rpartition("/")[0], album) if album else (uri, "")  # an album's tracks share one entry
        if key not in self._images:
            self._last_miss = key, uri
            return None
        self._images[key] = image = self._images.pop(key)
        return image

    def fetch_missing_cover(self, is_deferred: bool) -> None:
        """Request the last miss since the previous call or, if `is_deferred`, discard it."""
        miss, self._last_miss, state = self._last_miss, None, self._room.state
        if self._room.connection_error or not (state and state.mpd):
            self._images = {key: image for key, image in self._images.items() if image}  # retry failures afterwards
        elif miss and miss[0] not in self._images and not (is_deferred or self._is_awaiting_reply):
            (key, uri), self._is_awaiting_reply = miss, True
            command = Cover(uri, self._size_px)
            self._room.execute_command(command, partial(self._on_cover, key), lambda _: self._store_image(key, None))

    def _on_cover(self, key: CoverKey, result: CoverResult) -> None:
        self._store_image(key, _decode_thumbnail(result.jpeg, self._size_px) if result.jpeg else None)

    def _store_image(self, key: CoverKey, image: Surface | None) -> None:
        self._images[key], self._is_awaiting_reply = image, False
        if len(self._images) > self._capacity:
            del self._images[next(iter(self._images))]


def _decode_thumbnail(jpeg: bytes, size_px: int) -> Surface | None:
    """Crop to the central square and scale to `size_px`."""
    try:
        image = pygame.image.load(io.BytesIO(jpeg), "cover.jpg")
    except pygame.error:
        return None
    square = Surface((min(image.size),) * 2)
    square.blit(image, image.get_rect(center=square.get_rect().center))
    return pygame.transform.smoothscale(square, (size_px, size_px))
