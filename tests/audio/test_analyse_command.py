import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from pats_protocol.errors import PatsError
from patsd import Library, analyse
from patsd.audio.file_scanner import find_audio_files
from patsd.player.encoding import uri_to_path
from patsd.service.commands.analyse import main
from tests.audio.signals import make_noise, make_tone, write_audio
from tests.audio.test_worker_pool import get_worker_pids
from tests.harness.polling import wait_until

CUE_TEMPLATE = 'FILE "{}" WAVE\nTRACK 01 AUDIO\nINDEX 01 00:00:00\nTRACK 02 AUDIO\nTITLE "Second"\nINDEX 01 00:02:00\n'


@pytest.fixture
def music_directory(tmp_path):
    (tmp_path / "music/Live").mkdir(parents=True)
    return tmp_path / "music"


def test_directory_is_written_as_a_song_table(music_directory, tmp_path, capsys):
    song = write_audio(music_directory / "a.flac", make_noise(4), codec="flac", title="=Hiss", artist="Tape", bpm="93")
    write_audio(music_directory / "Live/image.flac", np.r_[make_tone(500, 2), make_tone(1000, 2)], codec="flac")
    (music_directory / "Live/x.cue").write_text(CUE_TEMPLATE.format("image.flac"))
    write_audio(music_directory / "silent.wav", 0 * make_tone(440))
    (music_directory / "[red]\x1b.mp3").touch()
    main([str(music_directory), "--output", str(tmp_path / "songs.csv"), "--workers", "2"])

    library = Library.from_csv(tmp_path / "songs.csv")
    assert library.uris == ["a.flac", "silent.wav", "Live/x.cue/track0001", "Live/x.cue/track0002"]
    assert (library["a.flac"].title, library["a.flac"].artist) == ("=Hiss", "Tape")
    assert library["a.flac"].attributes.items() >= {**analyse(song).to_row(), "tempo": 93}.items()
    assert library["Live/x.cue/track0002"].title == "Second"
    assert library["Live/x.cue/track0002"].get_number("centroid") == pytest.approx(1000, rel=0.05)
    assert library["silent.wav"].get_text("_failure") == "is silent"
    captured = capsys.readouterr()
    assert "3 of 5 songs" in captured.out
    assert "silent.wav is silent" in captured.err
    assert "[red]\\x1b.mp3 is empty" in captured.err


def test_cue_encoding_and_non_utf8_file_name(music_directory, tmp_path):
    write_audio(music_directory / "Я.wav", make_tone(500, 4))
    (music_directory / "x.cue").write_text(CUE_TEMPLATE.format("Я.wav").replace("Second", "Ж"), "iso8859-5")
    latin1_path = write_audio(music_directory / "a.wav", make_tone(500)).rename(music_directory / "caf\udce9.wav")
    main([str(music_directory), "--output", str(tmp_path / "songs.csv"), "--workers", "1", "--encoding", "iso8859-5"])
    library = Library.from_csv(tmp_path / "songs.csv")
    assert music_directory / uri_to_path(library.uris[0]) == latin1_path
    assert library["x.cue/track0002"].title == "Ж"
    assert library["x.cue/track0002"].get_number("centroid") == pytest.approx(500, rel=0.05)


def test_scanner_matches_the_mpd_listing(music_directory, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    for name in ("B.MP3", "._B.MP3", "cover.jpg", "Live/ripped.flac", "../elsewhere/c.ogg"):
        (music_directory / name).touch()
    (music_directory / "Live/stale.cue").write_text(CUE_TEMPLATE.format("gone.wav"))
    (music_directory / "Live/cycle").symlink_to(music_directory)
    (music_directory / "linked").symlink_to(tmp_path / "elsewhere")
    os.mkfifo(music_directory / "pipe.cue")
    uris = [path.relative_to(music_directory).as_posix() for path in find_audio_files(music_directory, pytest.fail)]
    assert uris == ["B.MP3", "Live/ripped.flac", "linked/c.ogg"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere -o songs.csv", "not a directory"),
        ("music/Live -o songs.csv", "no music files"),
        ("music -o nowhere/songs.csv", "directory is missing"),
        ("music -o music", "not a regular file"),
        ("music -o music/a.mp3", "name of a music file"),
        ("music -o songs.csv --encoding nonsense", "unknown encoding"),
        ("music -o songs.csv --workers 0", "--workers"),
        ("music -o songs.csv", "no song in music could be analysed"),
    ],
)
def test_invalid_arguments_leave_the_output_unchanged(music_directory, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (music_directory / "a.mp3").touch()
    (tmp_path / "songs.csv").write_text("previous")
    with pytest.raises(PatsError, match=message):
        main(arguments.split())
    assert (tmp_path / "songs.csv").read_text() == "previous"


def test_sigint_leaves_the_output_unchanged_and_terminates_workers(music_directory, tmp_path):
    song = write_audio(music_directory / "a.wav", make_noise(30))
    for index in range(2000):
        os.link(song, music_directory / f"{index}.wav")
    output = tmp_path / "songs.csv"
    output.write_text("previous")
    command = [sys.executable, "-m", "patsd", "analyse", music_directory, "--output", output, "--workers", "1"]
    command = ["env", "--default-signal=INT", *command]  # a shell's background job ignores SIGINT
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        wait_until(lambda: get_worker_pids(process.pid))
        (worker_pid,) = get_worker_pids(process.pid)
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode
    assert output.read_text() == "previous"
    wait_until(lambda: not os.access(f"/proc/{worker_pid}/fd/0", os.F_OK))
