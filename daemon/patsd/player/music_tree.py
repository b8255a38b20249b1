"""The directories of the music collection, and MPD database updates that preserve the songs of unmounted volumes."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from mpd import FailureResponseCode

from pats_protocol.errors import PatsError
from patsd.player.address import MpdAddress
from patsd.player.connection import MpdClient, MpdCommandError, MpdConnectionClosedError
from patsd.player.encoding import is_transmittable, path_to_uri, uri_to_path
from patsd.player.queries import SkipCallback, get_music_directory, is_in_database, warn_skipped

ROOT_URI = ""
PATH_MAX = 4096


class DirectoryStat(NamedTuple):
    device: int
    inode: int
    mtime_ns: int


class Directory(NamedTuple):
    real_path: str
    stat: DirectoryStat | None
    """None if the directory is missing or its file system fails."""
    is_vacant: bool
    """It is missing, unreadable or empty, and was not seen being emptied. So it may be an unmounted volume."""
    watch_descriptor: int | None


class MusicTree:
    """Directories by URI. Follows symbolic links, as MPD does."""

    def __init__(
        self,
        root: Path,
        add_watch: Callable[[str], int | None] = lambda path: None,
        on_skipped: SkipCallback = warn_skipped,
    ) -> None:
        """`add_watch(path)` runs before a directory is read. `on_skipped(uri, reason)` gets what MPD cannot play."""
        self.root = root
        self.directories: dict[str, Directory] = {}
        self._add_watch, self._on_skipped = add_watch, on_skipped

    def scan(self, uris: Collection[str]) -> None:
        """Read the subtrees `uris`, none of which may contain another."""
        scanned: dict[str, Directory] = {}
        for uri in uris:
            path = self.root / uri_to_path(uri)
            ancestors = {self.directories[parent].real_path for parent in get_ancestors(uri)}
            scanned.update(self._walk(uri, str(path), os.path.realpath(path), ancestors))
        retained = {uri: entry for uri, entry in self.directories.items() if not is_within(uri, uris)}
        self.directories = retained | scanned

    def is_modified(self, uri: str) -> bool:
        return _stat_directory(self.root / uri_to_path(uri)) != self.directories[uri].stat

    def find_offline(self, mpd: MpdClient, uris: Collection[str]) -> set[str]:
        """Return the vacant directories in the subtrees `uris` for which MPD's database has songs."""
        vacant_uris = (uri for uri, directory in self.directories.items() if directory.is_vacant)
        return {uri for uri in vacant_uris if is_within(uri, uris) and is_in_database(mpd, uri)}

    def update_database(self, mpd: MpdClient, uris: Iterable[str], excluded_uris: Collection[str]) -> None:
        """Queue MPD updates for the subtrees `uris`. An ancestor of `excluded_uris` is updated child by child."""
        ancestors = {ancestor for uri in excluded_uris for ancestor in get_ancestors(uri)}
        for uri in sorted(uris):
            if uri in ancestors:
                self.update_database(mpd, self._list_children(mpd, uri), excluded_uris)
            elif uri not in excluded_uris and is_transmittable(uri):
                _queue_update(mpd, uri)

    def _list_children(self, mpd: MpdClient, uri: str) -> set[str]:
        """Return the children on disk and in the database, so that deletions are applied too."""
        children = {_join_uri(uri, path.name) for path in (self.root / uri_to_path(uri)).iterdir()}
        with suppress(MpdCommandError, MpdConnectionClosedError):  # `lsinfo` cannot be paged
            children |= {item[key] for item in mpd.call("lsinfo", uri) for key in ("file", "directory") if key in item}
        return children

    def _walk(self, uri: str, path: str, real_path: str, ancestors: set[str]) -> Iterator[tuple[str, Directory]]:
        watch_descriptor, stat = self._add_watch(path), _stat_directory(Path(path))
        try:
            with os.scandir(path) as iterator:
                entries = list(iterator)
        except OSError:
            entries, was_emptied = [], False
        else:
            previous = self.directories.get(uri)
            is_same_inode = previous and previous.stat and stat and previous.stat[:2] == stat[:2]
            was_emptied = bool(uri != ROOT_URI and previous and is_same_inode and not previous.is_vacant)
        is_empty = all(entry.name.startswith(".") for entry in entries)
        yield uri, Directory(real_path, stat, is_empty and not was_emptied, watch_descriptor)
        ancestors = ancestors | {real_path}
        for entry in entries:
            if "\n" in entry.name:
                self._on_skipped(_join_uri(uri, entry.name), "MPD ignores a name with a line break")
            elif len(entry.path) > PATH_MAX // 8 and _is_too_long(entry.path, _join_uri(uri, entry.name)):
                self._on_skipped(_join_uri(uri, entry.name), "its path is too long for MPD")
            elif _may_be_directory(entry):
                child_real_path = os.path.join(real_path, entry.name)  # noqa: PTH118
                child_real_path = os.path.realpath(child_real_path) if entry.is_symlink() else child_real_path
                if child_real_path not in ancestors:
                    yield from self._walk(_join_uri(uri, entry.name), entry.path, child_real_path, ancestors)


def rescan_music(address: MpdAddress, music_directory: Path | None, force: bool) -> list[str]:
    """Start a full database update. Unless `force`, exclude the offline directories and return their URIs."""
    with closing(MpdClient(address)) as mpd:
        if force or (root := music_directory or get_music_directory(address)) is None:
            _queue_update(mpd, ROOT_URI)
            return []
        tree = MusicTree(root)
        tree.scan([ROOT_URI])
        offline_uris = tree.find_offline(mpd, [ROOT_URI])
        if ROOT_URI in offline_uris:
            message = f"{root} is empty or not mounted, so its songs stay; mount it, or give `force` to drop them"
            raise PatsError(message, "music_away")
        tree.update_database(mpd, [ROOT_URI], offline_uris)
        return sorted(offline_uris)


def get_ancestors(uri: str) -> Iterator[str]:
    while uri != ROOT_URI:
        yield (uri := uri.rpartition("/")[0])


def is_within(uri: str, subtrees: Collection[str]) -> bool:
    return uri in subtrees or any(ancestor in subtrees for ancestor in get_ancestors(uri))


def _join_uri(parent_uri: str, name: str) -> str:
    return f"{parent_uri}/{path_to_uri(name)}".removeprefix("/")


def _is_too_long(path: str, uri: str) -> bool:
    return len(os.fsencode(path)) >= PATH_MAX or not is_transmittable(uri)


def _may_be_directory(entry: os.DirEntry[str]) -> bool:
    """Include dangling links and failing entries, which may lead to an unmounted volume."""
    try:
        return entry.is_dir() or (entry.is_symlink() and not Path(entry.path).exists())
    except OSError:
        return True


def _stat_directory(path: Path) -> DirectoryStat | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return DirectoryStat(stat.st_dev, stat.st_ino, stat.st_mtime_ns)


def _queue_update(mpd: MpdClient, uri: str) -> None:
    while True:
        try:
            mpd.call("update", uri)
        except MpdCommandError as error:
            if error.failure_code is not FailureResponseCode.UPDATE_ALREADY:
                raise
            mpd.call("idle", "update")  # MPD queues at most 32 updates
        else:
            return
