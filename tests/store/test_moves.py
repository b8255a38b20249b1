"""Verdicts, bans, limits and edits follow files and directories."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from patsd.engine import Limits, Signal
from patsd.jukebox.library_loader import MPD_INDEX_FILE_NAME
from patsd.store.backup_file import write_backup
from patsd.store.database import StoreError
from patsd.store.ratings import RatedPlaylist, RatingStore
from patsd.store.recovery import restore_backup
from tests.library.test_mpd_index import RELEASED_CACHE, RELEASED_ENTRIES
from tests.store.library_state import CONTEXT, build_entry, fail_disk_writes


def scan_titles(state, titles, analyse=False):
    """`titles` is by URI. With `analyse`, the first character of a title stands for the audio."""
    state.scan_entries(*(build_entry(uri, title) for uri, title in titles.items()))
    for uri, title in titles.items() if analyse else ():
        state.save_fingerprint(uri, title[0])
        state.loader.load_library()


def test_move_is_detected_across_an_empty_listing_and_a_restart(state):
    scan_titles(state, {"a": "A", "b": "B"})
    state.add_user_data("a")
    assert len(state.scan_entries()) == 0
    state.restart()
    state.scan_entries(build_entry("disk/a", "A", "2021"), build_entry("b", "B"))
    assert state.get_notes() == {"disk/a": "mine"}
    assert list(state.history.get_verdicts(CONTEXT)) == ["disk/a"]


def test_swapped_file_names_are_detected(state):
    scan_titles(state, {"1": "A", "2": "B", "3": "C"})
    state.add_user_data("1", "of A")
    state.add_user_data("2", "of B")
    assert state.get_notes() == {"1": "of A", "2": "of B"}
    scan_titles(state, {"1": "C", "2": "A", "3": "B"})
    assert state.get_notes() == {"2": "of A", "3": "of B"}


def test_overwritten_song_does_not_pass_its_data_on(state):
    scan_titles(state, {"a": "A", "b": "B"})
    state.add_user_data("b")
    scan_titles(state, {"b": "A"})
    assert state.get_notes() == {}
    scan_titles(state, {"b": "A", "restored": "B"})
    assert state.get_notes() == {"restored": "mine"}


def test_seeds_and_ratings_follow_a_move(state):
    scan_titles(state, {"a": "A", "b": "B"})
    state.history.add_feedback_batch(CONTEXT, [Signal("a", "liked", "b"), Signal("b", "kept")], is_picked=False)
    (ratings := RatingStore(state.database)).add_ratings(CONTEXT, [RatedPlaylist(None, ["b", "a", "b"], True)])
    scan_titles(state, {"x": "A", "y": "B"})
    assert state.history.load_signals(CONTEXT) == [Signal("x", "liked", "y"), Signal("y", "kept")]
    assert [rating.uris for rating in ratings.load_ratings(CONTEXT).values()] == [["y", "x", "y"]]


def test_retagged_or_temporarily_missing_song_keeps_its_data(state):
    scan_titles(state, {"a": "A"})
    state.add_user_data("a")
    state.scan_entries()
    assert state.scan_entries(build_entry("a", "Another", "2021"))["a"].title == "Another"
    assert state.get_notes() == {"a": "mine"}


def test_ambiguous_move_is_resolved_by_fingerprint(state):
    scan_titles(state, {"a": "", "b": ""})
    state.save_fingerprint("a", "f1")
    state.add_user_data("a")
    scan_titles(state, {"c": "", "d": ""})
    assert state.get_notes() == {}
    state.save_fingerprint("d", "f1")
    assert state.get_notes() == {"d": "mine"}


def test_duplicates_that_move_together_are_matched_by_path(state):
    scan_titles(state, {"old/x/1": "A", "old/y/1": "A"})
    state.add_user_data("old/y/1")
    scan_titles(state, {"new/x/1": "A", "new/y/1": "A"})
    assert state.get_notes() == {"new/y/1": "mine"}


def test_moved_and_retagged_song_is_preferred_to_its_duplicate(state):
    scan_titles(state, {"in/1": "A", "hits/1": "A hit"}, analyse=True)
    state.add_user_data("in/1")
    scan_titles(state, {"hits/1": "A hit", "out/1": "A tagged", "in/1x": "B"}, analyse=True)
    scan_titles(state, {"hits/1": "A hit", "out/1": "A tagged", "in/1": "C"}, analyse=True)
    assert state.get_notes() == {"out/1": "mine"}
    state.history.delete_song_signals(CONTEXT, "out/1")
    state.restrictions.set_ban("song", "out/1", lift=True)
    assert (state.history.load_signals(CONTEXT), state.restrictions.load_bans()["songs"]) == ([], [])


def test_duplicate_has_the_data_of_a_song_only_while_that_is_missing(state):
    scan_titles(state, titles := {"nas/a": "A", "local/a": "A copy"}, analyse=True)
    state.add_user_data("nas/a")
    scan_titles(state, {"local/a": "A copy"})
    assert state.get_notes() == {"local/a": "mine"}
    scan_titles(state, titles)
    assert state.get_notes() == {"nas/a": "mine"}


def test_unmount_cycles_neither_mix_nor_multiply_the_verdicts_of_duplicates(state):
    scan_titles(state, titles := {"a": "A", "usb/a": "A"}, analyse=True)
    signals = [Signal("a", "liked"), Signal("usb/a", "rejected")]
    state.history.add_feedback_batch(CONTEXT, signals, is_picked=False)
    for listing in [{"a": "A"}, titles] * 20:
        scan_titles(state, listing)
        assert state.history.load_signals(CONTEXT) == signals


def test_file_that_returns_after_a_move_is_a_copy_with_the_same_data(state):
    scan_titles(state, {"nas/a": "A"}, analyse=True)
    state.add_user_data("nas/a")
    for _ in range(5):
        scan_titles(state, {"usb/a": "A"}, analyse=True)
        scan_titles(state, {"usb/a": "A", "nas/a": "A"}, analyse=True)
        assert state.get_notes() == {"usb/a": "mine", "nas/a": "mine"}
    assert len(state.history.load_signals(CONTEXT)) == 2


def test_move_is_detected_despite_a_corrupt_cache_file(state, tmp_path):
    scan_titles(state, {"a": "A"})
    state.add_user_data("a")
    (tmp_path / MPD_INDEX_FILE_NAME).write_bytes((tmp_path / MPD_INDEX_FILE_NAME).read_bytes()[:-9])
    state.restart()
    scan_titles(state, {"b": "A"})
    assert state.get_notes() == {"b": "mine"}


def test_move_during_an_upgrade_is_detected_from_the_released_cache(state, tmp_path):
    shutil.copy(RELEASED_CACHE, tmp_path / MPD_INDEX_FILE_NAME)
    state.add_user_data("a", "of A")
    state.add_user_data("b", "of B")
    state.scan_entries(RELEASED_ENTRIES[0] | {"file": "moved"}, RELEASED_ENTRIES[1])
    assert state.get_notes() == {"moved": "of A", "b": "of B"}


def test_restored_store_follows_moves_that_the_cache_file_already_has(state, tmp_path):
    scan_titles(state, {"old/a": "A"})
    state.add_user_data("old/a")
    write_backup(tmp_path, tmp_path / "backup.zip")
    scan_titles(state, {"new/a": "A"})
    state.close()
    with (tmp_path / "backup.zip").open("rb") as backup:
        restore_backup(backup, tmp_path)
    state.open()
    assert state.loader.confirm_mpd_index()
    assert state.get_notes() == {"new/a": "mine"}


def test_moves_on_a_full_disk_are_stored_before_the_next_write(state):
    scan_titles(state, {"1": "A", "2": "B"})
    state.add_user_data("1", "of A")
    with fail_disk_writes():
        scan_titles(state, {"1": "B", "2": "A"})
        with pytest.raises(StoreError):
            state.add_user_data("1", "refused")
    assert state.loader.song_tracker.is_deferred
    state.add_user_data("1", "of B")
    assert (state.get_notes(), state.loader.song_tracker.is_deferred) == ({"2": "of A", "1": "of B"}, False)


@pytest.mark.slow
def test_moving_20000_files_writes_little_and_loses_no_concurrent_verdict(state):
    paths = [
        f"Artist {index % 997}/Album {index % 1999}/{index} A title of typical length.flac" for index in range(20_000)
    ]
    scan_titles(state, {f"old/{path}": path for path in paths})
    state.results.import_features({f"old/{path}": {"_features_version": 1, "_fingerprint": (path,)} for path in paths})
    state.history.add_feedback_batch(CONTEXT, [Signal(f"old/{path}", "kept") for path in paths], is_picked=False)
    state.restart()
    written_bytes, liked_paths = psutil.Process().io_counters().write_chars, []
    with ThreadPoolExecutor() as executor:
        scan = executor.submit(scan_titles, state, {f"new/{path}": path for path in paths})
        for path in paths[:50]:
            state.history.add_feedback_batch(CONTEXT, [Signal(f"old/{path}", "liked")], is_picked=False)
            liked_paths.append(path)
            with suppress(TimeoutError):
                scan.result(timeout=0.05)
        scan.result()
    state.restart()
    assert psutil.Process().io_counters().write_chars - written_bytes < 40e6
    assert list(state.history.get_verdicts(CONTEXT)) == [f"new/{path}" for path in liked_paths]


KIDS = {"kids/x/1": "A", "kids/y/2": "B"}


@pytest.mark.parametrize(
    ("listings", "expected_directories", "expected_songs"),
    [
        ([{"Children/x/1": "A", "Children/y/2": "B"}], ["Children"], []),
        ([{"usb/kids/x/1": "A", "usb/kids/y/2": "B"}], ["usb/kids"], []),
        ([{"kids/new/1": "A", "kids/new/2": "B"}], ["kids"], []),
        ([{"out/1": "A", "kids/y/2": "B"}], ["kids"], []),
        ([{"new/x/one": "A retagged", "new/y/two": "B retagged"}], ["new"], []),
        ([{"new/x/1": "A", "kids/y/2": "B"}, {"new/x/1": "A", "new/y/2": "B"}], ["new"], []),
        ([{}, {"x/1": "A"}, {"x/1": "A", "y/2": "B"}], ["x", "y"], []),
        ([{"rock/x/1": "A", "rock/2": "B"}], ["rock/x"], ["rock/2"]),
        ([{"new/x/1": "A", "new/y/2": "B"}, KIDS], ["kids"], []),
        ([{"new/x/1": "A", "new/y/2": "B"}, {"new/x/1": "A", "new/y/2": "B", **KIDS}], ["new", "kids"], []),
        ([{"new/x/1": "A", "new/y/2": "B", **KIDS}, {"new/x/1": "A", "new/y/2": "B"}], ["new"], []),
        ([{}, KIDS], ["kids"], []),
    ],
)
def test_restrictions_follow_their_directory(state, listings, expected_directories, expected_songs):
    scan_titles(state, KIDS | (others := {"rock/3": "C", "kids 2/4": "D"}), analyse=True)
    state.restrictions.set_ban("folder", "kids", lift=False)
    state.restrictions.save_limits(CONTEXT, Limits(folders=("kids",), adventure=1))
    for listing in listings:
        scan_titles(state, listing | others, analyse=True)
    assert state.restrictions.load_bans() == {"songs": expected_songs, "artists": [], "folders": expected_directories}
    assert state.restrictions.load_limits(CONTEXT) == Limits(folders=tuple(expected_directories), adventure=1)


def test_swapped_directories_swap_their_restrictions(state):
    scan_titles(state, {"a/1": "A", "b/2": "B"})
    state.restrictions.set_ban("folder", "a", lift=False)
    scan_titles(state, {"b/1": "A", "a/2": "B"})
    assert state.restrictions.load_bans()["folders"] == ["b"]


def test_ban_on_a_directory_of_duplicates_does_not_reach_the_originals(state):
    scan_titles(state, {"albums/1": "A", "duplicates/1": "A"}, analyse=True)
    state.restrictions.set_ban("folder", "duplicates", lift=False)
    scan_titles(state, {"albums/1": "A"})
    assert state.restrictions.load_bans() == {"songs": [], "artists": [], "folders": ["duplicates"]}
