"""Features of version 2 stay in use, without false tempos, until a song is analysed again."""

from contextlib import closing

import pytest

from patsd import Library
from patsd.audio import FEATURES_VERSION
from patsd.audio.analysis_result import AnalysisResult
from patsd.audio.fingerprint import fingerprint_file
from patsd.audio.worker_pool import analyse_files
from patsd.jukebox.csv_import import import_table
from patsd.jukebox.library_loader import LibraryLoader
from patsd.store.analysis_results import AnalysisResultStore
from patsd.store.database import Database
from tests.audio.rhythm_signals import RATE_HZ, synthesize_free_rhythm
from tests.audio.signals import write_audio

LEGACY_ROW = {"tempo": 118.9, "pulse": 0.05, "energy": 0.25, "duration": 200.0, "_features_version": 2}


@pytest.mark.parametrize(
    ("overrides", "expected_tempo"),
    [
        ({}, None),
        ({"pulse": 0.3}, pytest.approx(118.9)),
        ({"pulse": 0.15, "duration": 5}, None),
        ({"tempo": 40}, 40),
        ({"_features_version": FEATURES_VERSION}, pytest.approx(118.9)),
        ({"_features_version": ""}, pytest.approx(118.9)),
    ],
)
def test_song_table_masks_only_unreliable_estimates(tmp_path, overrides, expected_tempo):
    row = {"uri": "a.flac"} | LEGACY_ROW | overrides
    (tmp_path / "songs.csv").write_text(f"{','.join(row)}\n{','.join(map(str, row.values()))}\n")
    song = Library.from_csv(tmp_path / "songs.csv")["a.flac"]
    assert (song.get_number("tempo"), song.get_number("energy")) == (expected_tempo, 0.25)


@pytest.mark.parametrize(("tags", "expected_tempo"), [({}, None), ({"tempo": 52.0}, 52)], ids=["untagged", "BPM tag"])
def test_imported_features_survive_fingerprinting_and_are_replaced_by_analysis(tmp_path, tags, expected_tempo):
    path = write_audio(tmp_path / "a.wav", synthesize_free_rhythm(0.5, 12), RATE_HZ)
    fingerprint = fingerprint_file(path)
    with closing(Database(tmp_path / "store")) as database:
        loader, results = LibraryLoader(database), AnalysisResultStore(database)
        loader.update_mpd_index([{"file": "a.wav"}], "key")

        def import_legacy_table():
            table = Library([("a.wav", LEGACY_ROW | {"_fingerprint": (fingerprint,)})])
            parts = iter([table, table])
            return import_table(database, parts, loader.load_library(), loader.mpd_index.library, False).analysed

        def get_numbers():
            return tuple(map(loader.load_library()["a.wav"].get_number, ("tempo", "_features_version", "energy")))

        assert import_legacy_table() == 1
        assert get_numbers() == (None, 2, 0.25)
        assert not results.save_result("a.wav", 1, AnalysisResult(path, fingerprint=fingerprint), tags)
        assert get_numbers() == (expected_tempo, 2, 0.25)

        (result,) = analyse_files([path])
        assert results.save_result("a.wav", 1, result, tags)
        assert import_legacy_table() == 0
        assert get_numbers() == (expected_tempo, FEATURES_VERSION, pytest.approx(result.features.energy, abs=1e-5))
