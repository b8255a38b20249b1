"""Generates data/0.1.0 by running patsd 0.1.0. data/0.1.0/README.md has the command."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from tests.harness.daemon import Daemon
from tests.harness.music import write_song
from tests.harness.polling import wait_until
from tests.harness.servers import MpdServer

DATA_DIRECTORY = Path(__file__).parent / "data/0.1.0"
REMOTE_SECRET = "a-test-secret-that-protects-nothing"
JAZZ = [f"jazz/{number}.flac" for number in range(6)]
METAL = [f"metal/{number}.flac" for number in range(3)]
BANNED_DIRECTORY_URI, MOVED_URI = "kids/0.flac", "jazz/Été/moved.flac"
URIS = [*JAZZ, *METAL, BANNED_DIRECTORY_URI, MOVED_URI]
_EXCLUDED_NAMES = {"access.json", "reserve", "lock", "broker", "patsd-speech"}


def write_music(directory):
    for index, uri in enumerate(URIS):
        genre = uri.partition("/")[0].title()
        tags = {"title": f"Song {index}", "artist": f"Artist {index}", "genre": genre, "date": str(1950 + index)}
        write_song(directory / uri, tags, 200 + 30 * index, 40)
        os.utime(directory / uri, (1e9, 1e9))


def send_commands(daemon, music_directory):
    original_uri = "jazz/original.flac"
    daemon.call("judge", liked=[JAZZ[0], original_uri], rejected=[METAL[0]], kept=[JAZZ[1]], context="Dîner")
    daemon.call("reject", song=JAZZ[2], context="Dîner")
    daemon.call("like", song=METAL[1], context="gym")
    for ban in ({"song": METAL[2]}, {"artist": "Artist 6"}, {"folder": "kids"}):
        daemon.call("ban", **ban)
    daemon.call("limit", context="Dîner", years="1950-1969", genres=["Jazz"], folders=["jazz"], adventure=0.25)
    daemon.call("rate", mark="good", songs=[JAZZ[0], original_uri, JAZZ[1]], context="Dîner")
    daemon.call("rate", mark="bad", songs=[JAZZ[0], METAL[0], JAZZ[3]], context="Dîner")
    daemon.call("edit", song=original_uri, values={"mood": "calm; blue", "year": "1959"})
    daemon.call("import", csv=f"uri,stars,shelf\n{JAZZ[0]},4.5,top\n{original_uri},2,bottom\n")
    daemon.call("speech", level=-3, quiet_hours="22:00-07:00")
    daemon.call("save", name="Été", songs=[JAZZ[1], JAZZ[0]])
    daemon.call("admit", code=daemon.call("invite", quiet=True)["code"], name="Kitchen", secret=REMOTE_SECRET)

    (music_directory / original_uri).rename(music_directory / MOVED_URI)
    subprocess.run(["mpc", "-q", "--host", daemon.state_directory / "mpd/socket", "update", "--wait"], check=True)
    wait_until(lambda: MOVED_URI in daemon.call("verdicts", context="Dîner")["liked"], "the move")

    daemon.call("start", song=JAZZ[3], context="Dîner")
    daemon.call("pause")


def main(checkout):
    """The directories are those of an installation, so the files contain no path of the generating machine."""
    music_directory = Path("/mnt/music")
    write_music(music_directory)
    (music_directory / MOVED_URI).rename(music_directory / "jazz/original.flac")
    env = {"PYTHONPATH": f"{checkout}/daemon:{checkout}/remote"}
    # Skips are not stored while the private MPD's output is silent.
    with (
        MpdServer(Path("/mnt/mpd"), music_directory) as mpd,
        Daemon(Path("/mnt"), "--mpd", mpd.start().address, env=env) as daemon,
    ):
        daemon.start().call("start", song=JAZZ[4], context="Dîner")
        mpd.wait_until_elapsed(5)
        daemon.call("next")
        daemon.call("pause")
    (daemon.state_directory / "access.json").unlink()  # the next daemon has another port
    with Daemon(Path("/mnt"), "--music", music_directory, "--sound-device", "null", env=env) as daemon:
        daemon.start()
        wait_until(lambda: daemon.state["library"]["analysed"] == len(URIS), "the analysis", 600)
        send_commands(daemon, music_directory)
        assert daemon.run_pats("export", DATA_DIRECTORY / "songs.csv").returncode == 0
        backup = [sys.executable, "-m", "patsd", "backup", "/mnt/backup.zip", "--state", daemon.state_directory]
        subprocess.run(backup, check=True, env=daemon.env)
    shutil.copyfile("/mnt/backup.zip", DATA_DIRECTORY / "backup.zip")
    with ZipFile(DATA_DIRECTORY / "state.zip", "w", ZIP_DEFLATED) as archive:
        for path in sorted(daemon.state_directory.rglob("*")):
            if path.is_file() and _EXCLUDED_NAMES.isdisjoint(path.parts):
                archive.write(path, path.relative_to(daemon.state_directory))


if __name__ == "__main__":
    main(sys.argv[1])
