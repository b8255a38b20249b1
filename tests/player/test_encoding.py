"""Names, tags and playlist lines that are not plain UTF-8 lines."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.errors import BadArgument
from patsd.player.encoding import decode_text, encode_text, format_name, path_to_uri, uri_to_path
from patsd.player.music_tree import MusicTree
from patsd.player.playlists import list_playlists, save_playlist
from patsd.player.snapshot import PlayerSnapshot, read_snapshot
from tests.harness.music import write_song
from tests.harness.polling import wait_until

SONG = "jazz/amber-river.flac"
PLAYABLE_NAMES = [b"caf\xe9.flac", b"\xff\xfe/x.flac", b"a\rb.flac", b" lead.flac", b"end /x.flac", b"q\"'\\.flac"]
FRAGMENTS = st.binary(max_size=4) | st.sampled_from("é東\U0010fe80\U0010fee9").map(str.encode)


@given(st.lists(FRAGMENTS).map(b"".join))
def test_any_bytes_round_trip_through_valid_unicode(data):
    text = decode_text(data)
    assert text.encode().decode() == text
    assert encode_text(text) == data
    assert format_name(text).isprintable()


@given(st.text(st.characters(codec="utf-8", max_codepoint=0x10FE7F)))
def test_valid_utf8_is_unchanged(text):
    assert decode_text(text.encode()) == text


def test_path_conversion():
    uri = path_to_uri(os.fsdecode(b"d/caf\xe9.flac"))
    assert os.fsencode(uri_to_path(uri)) == b"d/caf\xe9.flac"
    assert format_name(uri) == r"'d/caf\xe9.flac'"


@pytest.mark.parametrize("argument", ["a\nclear", "a\0", "x" * 9000, '"' * 4100], ids=["lf", "nul", "long", "quotes"])
def test_untransmittable_argument_is_rejected_before_any_command_runs(mpd, argument):
    with pytest.raises(BadArgument):
        mpd.run_command_list([("add", SONG), ("add", argument)])
    assert mpd.get_queue_uris() == []


def test_path_above_path_max_is_reported(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    for _ in range(17):
        Path("d" * 250).mkdir()
        monkeypatch.chdir("d" * 250)
    MusicTree(tmp_path).scan([""])
    assert caplog.text.count("its path is too long") == 1


def test_stored_playlists_with_unusual_names_and_lines(mpd, writable_music, tmp_path, caplog):
    directory = tmp_path / "mpd" / "playlists"
    (directory / os.fsdecode(b"caf\xe9.m3u")).write_bytes(b"\xe9.flac\r\n" + b"x" * 9000 + b"\n" + SONG.encode())
    (directory / "a\rb.m3u").write_text(SONG)
    (name,) = list_playlists(mpd)
    assert r"'a\rb'" in caplog.text
    uris = list(mpd.call("listplaylist", name))
    assert (uris[0], uris[-1]) == (decode_text(b"\xe9.flac"), SONG)

    for file_name in ("#1.flac", " 2.flac"):
        shutil.copy(writable_music / SONG, writable_music / file_name)
    mpd.update_database()
    assert save_playlist(mpd, "saved", ["#1.flac", SONG, " 2.flac", "http://" + "x" * 8150], replace=False) == [SONG]
    assert mpd.call("listplaylist", "saved") == [SONG]
    assert "'#1.flac'" in caplog.text and "' 2.flac'" in caplog.text


def test_queue_entry_with_line_feed_in_uri(mpd, writable_music):
    track = "<track><location>http://127.0.0.1/a&#10;b</location></track>"
    (writable_music / "list.xspf").write_text(f"<playlist><trackList>{track}</trackList></playlist>")
    mpd.update_database()
    mpd.run_command_list([("load", "list.xspf"), ("add", SONG)])
    assert [entry.uri for entry in read_snapshot(mpd, PlayerSnapshot()).queue][-1] == SONG


@pytest.mark.slow
def test_daemon_plays_or_reports_every_name(create_daemon, tmp_path):
    def write_songs(directory, pitch_hz):
        for index, name in enumerate([*PLAYABLE_NAMES, b"line\nfeed.flac"]):
            write_song(source := tmp_path / "song.flac", {"title": "Ti##le"}, pitch_hz + 20 * index)
            (path := directory / os.fsdecode(name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source.read_bytes().replace(b"Ti##le", b"Ti\xe9\nle"))

    music = tmp_path / "music"
    write_songs(music, 200)
    daemon = create_daemon("--music", music, "--sound-device", "null").start()
    write_songs(music / "later", 500)
    uris = [decode_text(prefix + name) for prefix in (b"", b"later/") for name in PLAYABLE_NAMES]
    wait_until(lambda: daemon.state["library"]["analysed"] == len(uris), timeout_s=240)
    for uri in uris:
        daemon.call("start", song=uri)
        assert daemon.call("like")["song"]["uri"] == uri
    doctor = [sys.executable, "-m", "patsd", "doctor", *map(str, daemon.options)]
    doctor_output = subprocess.run(doctor, capture_output=True, text=True, env=daemon.env).stdout
    for output in (daemon.log, doctor_output):
        assert r"'line\nfeed.flac'" in output and r"'later/line\nfeed.flac'" in output
    daemon.stop()
    assert daemon.start().call("verdicts")["liked"] == uris
