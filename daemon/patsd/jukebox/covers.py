"""Cover images from MPD or the song's directory, downscaled to JPEG."""

import asyncio
import io
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from patsd.jukebox.tasks import run_in_thread
from patsd.player.address import MpdAddress
from patsd.player.connection import MAX_BINARY_BYTES, MpdClient, MpdCommandError
from patsd.player.encoding import uri_to_path

DEFAULT_SIZE_PX = 640
MAX_DECODER_BYTES = 128 << 20
CACHE_SIZE = 24

_COVER_FILE_NAME = re.compile(r"(cover|folder|front)\.(jpe?g|png)", re.IGNORECASE)  # MPD finds only lower-case `cover`
_BYTES_PER_PIXEL = {"JPEG": 2, "PNG": 8, "WEBP": 16, "GIF": 8, "BMP": 8}
"""The decoder's peak memory. For JPEG it is per channel: a multi-scan file needs all coefficients at any scale."""


class CoverCache:
    def __init__(self, address: MpdAddress, get_music_directory: Callable[[], Path | None]) -> None:
        self._address, self._get_music_directory = address, get_music_directory
        self._lock = asyncio.Lock()
        self._load_cached_jpeg = lru_cache(CACHE_SIZE)(self._load_jpeg)

    async def get_jpeg(self, uri: str, size_px: int = DEFAULT_SIZE_PX) -> bytes | None:
        """Return the cover of a library song, or None if it has no readable one."""
        async with self._lock:
            return await run_in_thread(lambda: self._load_cached_jpeg(uri, size_px))

    def _load_jpeg(self, uri: str, size_px: int) -> bytes | None:
        return next(filter(None, (_downscale_image(data, size_px) for data in self._iter_images(uri))), None)

    def _iter_images(self, uri: str) -> Iterator[bytes]:
        with closing(MpdClient(self._address)) as client:
            with suppress(MpdCommandError):
                client.call("binarylimit", 1 << 20)
            for command in ("readpicture", "albumart"):
                with suppress(MpdCommandError):
                    yield client.call(command, uri).get("binary", b"")
        if music_directory := self._get_music_directory():
            with suppress(OSError):
                for path in (music_directory / uri_to_path(uri)).parent.iterdir():
                    if (
                        _COVER_FILE_NAME.fullmatch(path.name)
                        and path.is_file()
                        and path.stat().st_size <= MAX_BINARY_BYTES
                    ):
                        yield path.read_bytes()


def _downscale_image(data: bytes, size_px: int) -> bytes | None:
    from PIL import (  # imported on first use, which saves memory in a daemon that serves no covers
        Image,
        JpegImagePlugin,
    )

    try:
        with Image.open(io.BytesIO(data), formats=list(_BYTES_PER_PIXEL)) as image:
            is_jpeg = isinstance(image, JpegImagePlugin.JpegImageFile)
            pixel_bytes = (
                _BYTES_PER_PIXEL["JPEG"] * len(image.getbands()) if is_jpeg else _BYTES_PER_PIXEL[str(image.format)]
            )
            if is_jpeg and _is_single_scan(image.info, data, len(image.getbands())):
                image.draft("RGB", (size_px, size_px))
            if image.width * image.height * pixel_bytes > MAX_DECODER_BYTES:
                return None
            image.thumbnail((size_px, size_px))
            image.convert("RGB").save(output := io.BytesIO(), "JPEG", quality=85)
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        return None
    return output.getvalue()


def _is_single_scan(info: Mapping[Any, object], data: bytes, channel_count: int) -> bool:
    """Return whether a JPEG can be downscaled while it is decoded: it is baseline, with interleaved channels."""
    has_partial_scan = any(b"\xff\xda\0%c%c" % (6 + 2 * count, count) in data for count in range(1, channel_count))
    return not (info.get("progressive") or has_partial_scan)
