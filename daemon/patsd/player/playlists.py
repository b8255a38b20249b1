"""MPD's stored playlists."""

from collections.abc import Sequence

from pats_protocol.errors import BadArgument, PatsError
from patsd.player.connection import MpdClient, MpdConnectionClosedError
from patsd.player.encoding import format_name, is_transmittable
from patsd.player.queries import SkipCallback, read_pages, warn_skipped

MAX_NAME_BYTES = 251
UNSTORABLE_REASON = "an MPD playlist cannot hold a path that starts with `#` or a space, or is too long"
_TEMPORARY_NAME = "patsd draft"


def list_playlists(mpd: MpdClient, on_skipped: SkipCallback = warn_skipped) -> list[str]:
    """Return the sorted names of the playlists that MPD can open."""
    names = sorted(playlist["playlist"] for playlist in mpd.call("listplaylists"))
    for name in names:
        if "\r" in name:
            on_skipped(name, "MPD cannot open a playlist with a line break in its name")
    return [name for name in names if "\r" not in name]


def read_playlist(mpd: MpdClient, name: str) -> list[str]:
    """Return the URIs of playlist `name`. Pass only names from `list_playlists`: MPD also opens paths and URLs."""
    if mpd.get_protocol_version() >= (0, 24):
        return list(read_pages(mpd, lambda window: ("listplaylist", name, window)))
    try:
        return list(mpd.call("listplaylist", name))
    except MpdConnectionClosedError:
        mpd.call("ping")
        message = f"playlist {format_name(name)} is too long for MPD 0.23; raise its max_output_buffer_size"
        raise PatsError(message, "mpd_refused") from None


def save_playlist(mpd: MpdClient, name: str, uris: Sequence[str], replace: bool) -> list[str]:
    """Return those of `uris` that were saved. A failure leaves an existing playlist `name` unchanged."""
    _validate_name(name)
    if not (storable_uris := list(filter(_check_storable, uris))):
        raise BadArgument("there are no songs to save" + (f": {UNSTORABLE_REASON}" if uris else ""))
    existing_names = list_playlists(mpd)
    if name in existing_names and not replace:
        raise PatsError(f"there is a playlist {name!r} already; give `replace` to overwrite it", "exists")
    if _TEMPORARY_NAME in existing_names:
        mpd.call("rm", _TEMPORARY_NAME)
    mpd.run_command_list([("playlistadd", _TEMPORARY_NAME, uri) for uri in storable_uris])
    mpd.run_command_list([*([("rm", name)] if name in existing_names else []), ("rename", _TEMPORARY_NAME, name)])
    return storable_uris


def rename_playlist(mpd: MpdClient, name: str, new_name: str) -> None:
    _validate_name(new_name)
    if new_name in list_playlists(mpd):
        raise PatsError(f"there is a playlist {new_name!r} already", "exists")
    mpd.call("rename", name, new_name)


def _validate_name(name: str) -> None:
    if "/" in name or not name.isprintable() or len(name.encode()) > MAX_NAME_BYTES or name == _TEMPORARY_NAME:
        raise BadArgument(
            f"MPD cannot call a playlist {name!r}: use one line without `/`, of {MAX_NAME_BYTES} bytes at most"
        )


def _check_storable(uri: str) -> bool:
    """MPD writes M3U lines unescaped, then strips them and treats `#` as a comment when it reads them."""
    if uri[0] > " " and uri[-1] > " " and uri[0] != "#" and is_transmittable(_TEMPORARY_NAME, uri):
        return True
    warn_skipped(uri.partition("://")[0], "a stored playlist cannot hold it")  # a stream URL may hold a password
    return False
