"""Read-only MPD queries. Responses that grow with the library or the queue are paged."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any

from patsd.player.address import MpdAddress
from patsd.player.connection import Command, MpdClient, MpdCommandError, MpdConnectionClosedError
from patsd.player.encoding import format_name, is_transmittable, uri_to_path

PAGE_SIZE = 1000
_ALL_SONGS_FILTER = "(base '')"

log = logging.getLogger(__name__)

type SkipCallback = Callable[[str, str], None]
"""Receives a name that MPD cannot use, and the reason."""


@cache
def warn_skipped(name: str, reason: str) -> None:
    """Log a warning, once per process for each distinct `name` and `reason`."""
    log.warning("skipping %s: %s", format_name(name), reason)


def read_pages(mpd: MpdClient, build_command: Callable[[str], Command]) -> Iterator[Any]:
    """Yield the items of `build_command("START:END")` for consecutive ranges.

    A page that overflows MPD's output buffer is halved. A single song that overflows it is read without tags.
    """
    offset, page_size = 0, PAGE_SIZE
    while True:
        command = build_command(f"{offset}:{offset + page_size}")
        try:
            page = mpd.call(*command)
        except MpdConnectionClosedError:
            if page_size > 1:
                page_size //= 2
                continue
            _, page, _ = mpd.run_command_list([("tagtypes", "clear"), command, ("tagtypes", "all")])
            for song in page:
                warn_skipped(song["file"].partition("://")[0], "only its tags, which exceed max_output_buffer_size")
        yield from page
        if len(page) < page_size:
            return
        offset += page_size
        page_size = min(page_size + page_size // 8 + 1, PAGE_SIZE)


def list_songs(mpd: MpdClient) -> Iterator[dict[str, Any]]:
    """Yield every playable song. A concurrent update can shift pages, but its `database` event triggers a re-read."""
    for song in read_pages(mpd, lambda window: ("find", _ALL_SONGS_FILTER, "window", window)):
        if len(song["file"]) < 1000 or is_transmittable(song["file"]):
            yield song
        else:
            warn_skipped(song["file"], "its path is too long for MPD")


def is_in_database(mpd: MpdClient, uri: str) -> bool:
    """Return whether `uri` is a song, or a directory that contains one."""
    song_filter = ("base", uri) if uri else (_ALL_SONGS_FILTER,)
    try:
        return is_transmittable("base window 0:1", uri) and bool(mpd.call("find", *song_filter, "window", "0:1"))
    except MpdCommandError:
        return False
    except MpdConnectionClosedError:
        mpd.call("ping")  # if MPD is alive, the song's tags overflowed its output buffer
        return True


def get_music_directory(address: MpdAddress) -> Path | None:
    """Return MPD's `music_directory`, which it reports only over a Unix socket and with the admin permission."""
    with suppress(MpdCommandError), closing(MpdClient(address)) as mpd:
        directory = uri_to_path(mpd.call("config").get("music_directory", ""))
        return directory if directory.is_absolute() else None
    return None


def has_audible_output(mpd: MpdClient) -> bool:
    return any(output["outputenabled"] == "1" and output.get("plugin") != "null" for output in mpd.call("outputs"))
