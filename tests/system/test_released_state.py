"""A state directory, a backup and a song table written by patsd 0.1.0 load completely."""

import csv
import json
from contextlib import closing
from zipfile import ZipFile

import pytest

from pats_protocol.tokens import hash_secret
from patsd.service.commands import restore
from patsd.store.history import HistoryStore
from patsd.store.ratings import RatingStore
from patsd.store.recovery import list_archived_stores, open_store
from tests.harness.polling import wait_until
from tests.harness.servers import MpdServer
from tests.panel.pairing import send_http_request
from tests.system.released_state import DATA_DIRECTORY, JAZZ, METAL, MOVED_URI, REMOTE_SECRET, URIS, write_music

SONG_TABLE = (DATA_DIRECTORY / "songs.csv").read_text()
FEATURE_NAMES = ("energy", "loudness", "centroid", "mfcc_1", "mfcc_12")


@pytest.fixture(scope="module")
def released_music(tmp_path_factory):
    write_music(directory := tmp_path_factory.mktemp("released"))
    return directory


@pytest.fixture
def daemon(create_daemon, released_music, tmp_path):
    """MPD does not report its music directory over TCP, so the stored features are not analysed again."""
    with MpdServer(tmp_path / "mpd", released_music) as mpd:
        yield create_daemon("--mpd", mpd.start().address)


def extract_state(state):
    with ZipFile(DATA_DIRECTORY / "state.zip") as archive:
        archive.extractall(state)


def get_attributes(daemon, uri):
    return {item["name"]: (item["value"], item["source"]) for item in daemon.call("song", song=uri)["attributes"]}


def assert_features_match_the_song_table(daemon):
    actual_rows = {row["uri"]: row for row in csv.DictReader(daemon.call("export")["csv"].splitlines())}
    expected_rows = list(csv.DictReader(SONG_TABLE.splitlines()))
    assert sorted(row["uri"] for row in expected_rows) == sorted(URIS)
    for row in expected_rows:
        actual = [float(actual_rows[row["uri"]][name]) for name in FEATURE_NAMES]
        assert actual == pytest.approx([float(row[name]) for name in FEATURE_NAMES])


@pytest.mark.parametrize("source", ["state directory", "backup"])
def test_every_stored_value_is_loaded(daemon, source, monkeypatch, tmp_path):
    state = daemon.state_directory
    if source == "backup":
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
        restore.main([str(DATA_DIRECTORY / "backup.zip"), "--state", str(state)])
    else:
        extract_state(state)
    daemon.start()

    assert [context["name"] for context in daemon.observer.latest_payloads["contexts"]] == ["default", "Dîner", "gym"]
    assert daemon.state["context"] == "Dîner"
    assert daemon.call("verdicts") == {"liked": [JAZZ[0], MOVED_URI], "rejected": [METAL[0], JAZZ[2]]}
    assert daemon.call("verdicts", context="gym") == {"liked": [METAL[1]], "rejected": []}
    assert daemon.call("ban") == {"songs": [METAL[2]], "artists": ["Artist 6"], "folders": ["kids"]}
    expected_limits = {"years": [1950, 1969], "genres": ["Jazz"], "folders": ["jazz"], "adventure": 0.25}
    assert daemon.call("limit")["limits"] == expected_limits
    expected_attributes = {"mood": (["calm", "blue"], "edit"), "year": (1959, "edit")}
    expected_attributes |= {"stars": (2, "table"), "shelf": (["bottom"], "table")}
    assert get_attributes(daemon, MOVED_URI).items() >= expected_attributes.items()
    assert get_attributes(daemon, JAZZ[0])["stars"] == (4.5, "table")
    assert_features_match_the_song_table(daemon)
    speech = daemon.observer.latest_payloads["speech"]
    assert (speech["level"], speech["quiet_hours"]) == (-3, "22:00-07:00")
    assert (state / "mpd/playlists/Été.m3u").read_text().split() == [JAZZ[1], JAZZ[0]]
    daemon.call("undo")  # the batches are intact, so this reverts only the last rejection
    assert daemon.call("verdicts")["rejected"] == [METAL[0]]
    daemon.stop()

    with closing(open_store(state)) as database:
        signals = [(signal.kind, signal.uri) for signal in HistoryStore(database).load_signals("Dîner")]
        ratings = [(rating.uris, rating.good) for rating in RatingStore(database).load_ratings("Dîner").values()]
    assert signals == [
        *(("chosen", JAZZ[4]), ("skipped", JAZZ[4])),
        *(("liked", JAZZ[0]), ("kept", JAZZ[1]), ("rejected", METAL[0]), ("liked", MOVED_URI), ("chosen", JAZZ[3])),
    ]
    assert ratings == [([JAZZ[0], MOVED_URI, JAZZ[1]], True), ([JAZZ[0], METAL[0], JAZZ[3]], False)]
    assert list_archived_stores(state) == []


def test_session_pairing_and_private_mpd_files_are_loaded(create_daemon, released_music):
    daemon = create_daemon("--music", released_music, "--sound-device", "null")
    extract_state(daemon.state_directory)
    daemon.start()
    assert (daemon.state["context"], daemon.state["mode"]) == ("Dîner", "radio")
    daemon.call("play")
    wait_until(lambda: (daemon.state["song"] or {}).get("uri") == JAZZ[3], "the session's song")
    assert [(row["name"], row["songs"]) for row in daemon.call("learn", context="new")["playlists"]] == [("Été", 2)]
    assert [remote["name"] for remote in daemon.call("remotes")["remotes"]] == ["Kitchen"]
    cookie = f"pats-{hash_secret('test')[:8]}={REMOTE_SECRET}"
    assert json.loads(send_http_request(daemon.panel_port, "/session", Cookie=cookie).body) == {"paired": True}


def test_song_table_is_imported(daemon):
    daemon.start().call("import", csv=SONG_TABLE)
    assert_features_match_the_song_table(daemon)
    attributes = get_attributes(daemon, MOVED_URI)
    assert [attributes[name][0] for name in ("mood", "year", "stars")] == [["calm", "blue"], 1959, 2]
