"""Checks of the music directory and of the names in it."""

import os
import shlex
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from pats_protocol.errors import PatsError
from patsd.audio.file_scanner import find_audio_files
from patsd.player.connection import MpdClient
from patsd.player.encoding import format_name, uri_to_path
from patsd.player.music_tree import ROOT_URI, MusicTree
from patsd.player.playlists import list_playlists
from patsd.player.queries import list_songs
from patsd.service.doctor.check_result import CheckContext, CheckResult, get_user_name, make_fault, make_note, make_ok

SAMPLE_SIZE = 20
MAX_LISTED_NAMES = 20


def check_music(context: CheckContext) -> Iterator[CheckResult]:
    if (root := context.music_directory) is None:
        yield make_note("MPD does not say where its files are, so songs are not analysed", "set --music")
        return
    user = get_user_name()
    grant_access = f"let {user} read it: sudo setfacl -R -m u:{user}:rX {shlex.quote(str(root))}"
    if blocked := [parent for parent in root.resolve().parents if parent.is_dir() and not os.access(parent, os.X_OK)]:
        remedy = f"sudo setfacl -m u:{user}:x {shlex.quote(str(blocked[-1]))}"
        yield make_fault(f"{user} may not pass through {blocked[-1]} to {root}", remedy)
    elif not root.is_dir():
        yield make_fault(f"{root} does not exist", "mount the disk or the NAS, or correct --music")
    elif not os.access(root, os.R_OK | os.X_OK):
        yield make_fault(f"{root} cannot be read", grant_access)
    elif (song := next(find_audio_files(root, lambda path, reason: None), None)) is None:
        remedy = f"mount the disk or the NAS, add music, or {grant_access}"
        yield make_fault(f"{root} holds no music that can be read", remedy)
    elif song.is_file() and not os.access(song, os.R_OK):
        yield make_fault(f"{song} cannot be read", grant_access)
    elif uri := _find_mismatched_song(context, root):
        remedy = "set --music to MPD's own directory, or run `pats rescan`"
        yield make_fault(f"MPD's song {format_name(uri)} is not in {root}", remedy)
    else:
        yield make_ok(f"{root} can be read")


def _find_mismatched_song(context: CheckContext, root: Path) -> str | None:
    """Return an example URI if none of the first `SAMPLE_SIZE` songs of an external MPD exists below `root`."""
    if context.external_mpd:
        with suppress(PatsError), closing(MpdClient(context.external_mpd)) as mpd:
            songs = islice(list_songs(mpd), SAMPLE_SIZE)
            uris: list[str] = [song["file"] for song in songs if "range" not in song]  # a CUE track is not a file
            if uris and not any((root / uri_to_path(uri)).exists() for uri in uris):
                return uris[0]
    return None


def check_names(context: CheckContext) -> Iterator[CheckResult]:
    """Report the files and playlists that MPD cannot open, and the directories that appear to be unmounted."""
    reason_by_name: dict[str, str] = {}
    tree = MusicTree(context.music_directory or Path(), on_skipped=reason_by_name.__setitem__)
    if context.music_directory:
        tree.scan([ROOT_URI])
    with suppress(PatsError), closing(MpdClient(context.mpd_address)) as mpd:  # `check_mpd` reports its errors
        for uri in sorted(tree.find_offline(mpd, [ROOT_URI]) - {ROOT_URI})[:MAX_LISTED_NAMES]:
            remedy = "mount it, or drop its songs with `pats rescan --force`"
            yield make_note(f"{format_name(uri)} is empty or unreachable, but has songs in the library", remedy)
        list_playlists(mpd, on_skipped=reason_by_name.__setitem__)
    for name in sorted(reason_by_name)[:MAX_LISTED_NAMES]:
        yield make_note(f"{format_name(name)} is skipped: {reason_by_name[name]}", "rename it")
    if len(reason_by_name) > MAX_LISTED_NAMES:
        yield make_note(f"{len(reason_by_name) - MAX_LISTED_NAMES:,} more are skipped; the log names them")
    elif not reason_by_name:
        yield make_ok("no file or playlist is skipped for its name")
