"""A thread that updates MPD's database when the music directory changes.

It replaces the private MPD's `auto_update`, which misses new mounts and a re-created music directory, and deletes the
songs of an unmounted volume. Changes that inotify does not report (NFS, SMB) are found by comparing directory mtimes.
"""

import logging
import os
import select
import threading
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

import psutil
from inotify_simple import INotify, flags, masks

from pats_protocol.errors import PatsError
from patsd.player.address import MpdAddress
from patsd.player.connection import MpdClient, MpdUnavailableError
from patsd.player.encoding import format_name
from patsd.player.music_tree import ROOT_URI, Directory, MusicTree, get_ancestors, is_within
from patsd.player.queries import get_music_directory

DEBOUNCE_S = 2.0
MAX_DEBOUNCE_S = 60.0
RETRY_INTERVAL_S = 2.0
PLAYING_POLL_INTERVAL_S = 300.0
"""For the volume of the playing song, whose disk is spinning anyway."""
FULL_POLL_INTERVAL_S = 12 * 3600.0
"""For all volumes. This is the only timer that can wake a sleeping disk."""

_CHANGE_MASK = masks.MOVE | flags.CREATE | flags.DELETE | flags.CLOSE_WRITE | flags.DELETE_SELF | flags.MOVE_SELF

log = logging.getLogger(__name__)


class MusicMonitor:
    def __init__(self, address: MpdAddress, music_directory: Path | None, is_private_mpd: bool) -> None:
        """An external MPD is updated only for what its own `auto_update` cannot detect."""
        self._mpd, self._music_directory = MpdClient(address), music_directory
        self._replaces_auto_update = is_private_mpd
        self._stop_event, self._stop_descriptor = threading.Event(), os.eventfd(0)
        self._scan_uris = {ROOT_URI}
        self._update_uris = {ROOT_URI} if is_private_mpd else set[str]()
        self._offline_uris: set[str] = set()
        self._recheck_uris: set[str] = set()

    def start(self) -> None:
        threading.Thread(target=self._run, name="music monitor", daemon=True).start()

    def stop(self) -> None:
        """Does not join the thread, which may be blocked on an unreachable NAS."""
        self._stop_event.set()
        os.eventfd_write(self._stop_descriptor, 1)

    def _run(self) -> None:
        try:
            if root := self._wait_for_music_directory():
                with INotify() as self._inotify, Path("/proc/self/mounts").open("rb") as mount_table:
                    self._tree = MusicTree(root, self._add_watch)
                    self._monitor_changes(mount_table.fileno())
        except OSError as error:
            log.warning("cannot monitor the music directory (%s); `pats rescan` finds new music", error.strerror)

    def _wait_for_music_directory(self) -> Path | None:
        while not self._stop_event.is_set():
            with suppress(MpdUnavailableError):
                return self._music_directory or get_music_directory(self._mpd.address)
            select.select([self._stop_descriptor], [], [], RETRY_INTERVAL_S)
        return None

    def _monitor_changes(self, mount_table_descriptor: int) -> None:
        poller = select.poll()
        poller.register(mount_table_descriptor, select.POLLPRI)
        poller.register(self._inotify, select.POLLIN)
        poller.register(self._stop_descriptor, select.POLLIN)
        mounts = set(psutil.disk_partitions(all=True))
        polled_at = fully_polled_at = time.monotonic()
        while not self._stop_event.is_set():
            try:
                with closing(self._mpd):
                    if time.monotonic() - polled_at >= PLAYING_POLL_INTERVAL_S:
                        polled_at = time.monotonic()
                        is_full_poll = polled_at - fully_polled_at >= FULL_POLL_INTERVAL_S
                        fully_polled_at = polled_at if is_full_poll else fully_polled_at
                        self._poll_directories(is_full_poll)
                    self._apply_changes()
            except MpdUnavailableError:
                pass  # the pending URIs are retried
            except (PatsError, OSError) as error:
                log.warning("could not update MPD's database: %s", error)
                self._scan_uris, self._update_uris = set(), set()
            root = self._tree.directories.get(ROOT_URI)
            is_root_missing = root and root.stat is None
            poll_delay_s = max(0.0, polled_at + PLAYING_POLL_INTERVAL_S - time.monotonic())
            events = dict(
                poller.poll(1000 * (RETRY_INTERVAL_S if self._scan_uris or is_root_missing else poll_delay_s))
            )
            if mount_table_descriptor in events:
                # Unmounts are ignored: reading an idle automount would mount it again, and wake the NAS.
                previous_mounts, mounts = mounts, set(psutil.disk_partitions(all=True))
                self._handle_new_mounts(tuple(f"{mount.mountpoint}/" for mount in mounts - previous_mounts))
            if self._inotify.fileno() in events:
                self._read_inotify_events()
            if is_root_missing and self._tree.is_modified(ROOT_URI):
                self._request_update({ROOT_URI}, replaces_auto_update=True)

    def _add_watch(self, path: str) -> int | None:
        with suppress(OSError):  # missing, or above `max_user_watches`; polling still covers it
            return int(self._inotify.add_watch(path, _CHANGE_MASK | flags.ONLYDIR))
        return None

    def _request_update(self, uris: set[str], replaces_auto_update: bool = False) -> None:
        """`replaces_auto_update` is for directories that are newer than the inotify watches of an external MPD."""
        self._scan_uris |= uris
        self._update_uris |= uris
        self._replaces_auto_update |= replaces_auto_update and bool(uris)

    def _handle_new_mounts(self, prefixes: tuple[str, ...]) -> None:
        directories = self._tree.directories.items()
        uris = {uri for uri, directory in directories if f"{directory.real_path}/".startswith(prefixes)}
        self._request_update(uris, replaces_auto_update=True)

    def _read_inotify_events(self) -> None:
        descriptors, deadline = set(), time.monotonic() + MAX_DEBOUNCE_S
        while time.monotonic() < deadline and (events := self._inotify.read(1000 * DEBOUNCE_S)):
            descriptors |= {event.wd for event in events if event.mask & (_CHANGE_MASK | flags.Q_OVERFLOW)}
        uris = {uri for uri, directory in self._tree.directories.items() if directory.watch_descriptor in descriptors}
        if -1 in descriptors:  # the kernel's event queue overflowed
            uris = {ROOT_URI}
        self._scan_uris |= uris
        if self._replaces_auto_update:
            self._update_uris |= uris

    def _poll_directories(self, is_full_poll: bool) -> None:
        directories = self._tree.directories
        if is_full_poll:
            candidates = set(directories)
        else:
            status, song = self._mpd.run_command_list([("status",), ("currentsong",)])
            parents = get_ancestors(song["file"]) if status["state"] == "play" and "://" not in song["file"] else ()
            playing = next((directories[uri].stat for uri in parents if uri in directories), None)
            candidates = {
                uri
                for uri, directory in directories.items()
                if playing and directory.stat and directory.stat.device == playing.device
            }
            candidates |= {uri for uri in self._offline_uris & directories.keys() if directories[uri].stat is None}
        modified_uris = set(filter(self._tree.is_modified, candidates))
        # Completing a file does not change its directory's mtime, so each change is scanned by two polls.
        self._request_update(modified_uris | (self._recheck_uris & directories.keys()))
        self._recheck_uris = modified_uris

    def _apply_changes(self) -> None:
        if not self._scan_uris:
            return
        self._mpd.call("ping")  # no disk access while MPD is unavailable
        tree, previous = self._tree, self._tree.directories
        tree.scan(_remove_descendants(self._scan_uris))
        for descriptor in _get_watch_descriptors(previous.values()) - _get_watch_descriptors(tree.directories.values()):
            with suppress(OSError):  # the kernel removes the watch of a deleted directory
                self._inotify.rm_watch(descriptor)
        if previous and previous[ROOT_URI].watch_descriptor != tree.directories[ROOT_URI].watch_descriptor:
            self._request_update({ROOT_URI}, replaces_auto_update=True)
        update_uris = _remove_descendants(self._update_uris & tree.directories.keys())
        offline_uris = tree.find_offline(self._mpd, update_uris)
        for uri in sorted(offline_uris - self._offline_uris):
            path = format_name(f"{tree.root}/{uri}")
            log.warning("%s is empty or unreachable; its songs stay listed until `pats rescan --force`", path)
        self._offline_uris = offline_uris | {uri for uri in self._offline_uris if not is_within(uri, update_uris)}
        tree.update_database(self._mpd, update_uris, offline_uris)
        self._scan_uris, self._update_uris = set(), set()


def _remove_descendants(uris: set[str]) -> set[str]:
    return {uri for uri in uris if uris.isdisjoint(get_ancestors(uri))}


def _get_watch_descriptors(directories: Iterable[Directory]) -> set[int]:
    return {directory.watch_descriptor for directory in directories if directory.watch_descriptor is not None}
