"""Imports and analysis passes, as the library loader sees them. These tests need no MPD."""

import shutil
from contextlib import closing

import pytest

from patsd.audio import FEATURES_VERSION
from patsd.jukebox.analysis_pass import AnalysisPass
from patsd.jukebox.csv_import import import_table
from patsd.library import Library
from tests.harness.music import write_song
from tests.store.library_state import LibraryState, build_entry


def import_rows(state, rows, replace=False):
    table = Library(rows.items())
    return import_table(state.database, iter([table, table]), state.library, state.loader.mpd_index.library, replace)


@pytest.fixture
def state(tmp_path):
    with closing(LibraryState(tmp_path)) as state:
        yield state


def test_import_stores_only_changed_values(state):
    state.scan_entries(build_entry("é", "A"), build_entry("b", "B"))
    state.add_user_data("b")
    result = import_rows(
        state, {"e\u0301": {"title": ("A",), "duration": 100.6, "stars": 3.0}, "b": {"note": ("other",)}}
    )
    assert result == (2, 0, 2, 1, [], 0)
    song = state.scan_entries(build_entry("é", "Retagged"), build_entry("b", "B"))["é"]
    assert (song.title, song.get_number("stars"), state.library["b"].get_text("note")) == ("Retagged", 3, "mine")
    import_rows(state, {"b": {"stars": 1.0}}, replace=True)
    assert [song.get_number("stars") for song in state.library] == [None, 1]


def test_imported_features_persist_until_the_fingerprint_changes(state):
    state.scan_entries(build_entry("a", "A"), build_entry("b", "B"))
    row = {"energy": 0.5, "mfcc_1": 2.0, "_fingerprint": ("f1",)}
    result = import_rows(
        state, {"a": row | {"_features_version": FEATURES_VERSION}, "b": row | {"_features_version": 0.5}}
    )
    assert (result.analysed, result.values) == (1, 0)
    assert state.save_fingerprint("a", "f1")
    assert [song.get_number("energy") for song in state.library] == [0.5, None]
    assert not state.save_fingerprint("a", "f2")
    assert state.library["a"].get_number("energy") is None


@pytest.mark.slow
def test_analysis_prioritizes_queued_songs_resumes_and_retries_unreadable_files(state, tmp_path):
    music_directory, uris = tmp_path / "music_directory", [*"abcdef", "nas/g", "../outside"]
    music_directory.mkdir()
    for uri in "abcdef":
        (music_directory / uri).write_bytes(b"not audio")
    state.scan_entries(*(build_entry(uri, uri) for uri in uris))
    state.add_user_data("b")

    def run_analysis(stop_after=None):
        analysis_pass = AnalysisPass(music_directory, state.loader.mpd_index, lambda: ["e", "c"])

        def on_result():
            if analysis_pass.result_count == stop_after:
                analysis_pass.stop_event.set()

        analysis_pass.analyse_songs(state.database, on_result)
        return analysis_pass.result_count, analysis_pass.unavailable_count

    assert run_analysis(stop_after=3) == (3, 0)
    assert state.database.fetch_rows(
        "SELECT uri FROM attributes JOIN song_uris USING (song_id) WHERE source = 'analysis' ORDER BY id"
    ) == [*zip("ecb")]
    assert run_analysis() == (3, 1)
    assert run_analysis() == (0, 1)
    assert not state.library["nas/g"].get_text("_failure")

    write_song(music_directory / "nas/g.flac", seconds=12)
    shutil.copy(music_directory / "nas/g.flac", music_directory / "a")
    shutil.move(music_directory / "nas/g.flac", music_directory / "nas/g")
    state.scan_entries(*(build_entry(uri, uri, "2021" if uri == "a" else "2020") for uri in uris))
    assert run_analysis()[1] == 0
    assert [song.uri for song in state.library if song.get_number("loudness")] == ["a", "nas/g"]
