"""A journey through the real music of `script/run --demo`, analysed by the daemon and played by MPD."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from pats_protocol.client import Remote, fetch_table
from pats_protocol.connection_config import ConnectionConfig
from patsd import Library
from tests.harness.polling import wait_until
from tests.harness.servers import MpdServer

PACKAGES = ("singularity-music", "drascula-music")


def copy_demo_music(directory):
    directory.mkdir()
    package_paths = subprocess.check_output(["dpkg-query", "-L", *PACKAGES], text=True).splitlines()
    return len(
        [
            shutil.copy(path, directory)
            for path in {Path(name).resolve() for name in package_paths if name.endswith(".ogg")}
        ]
    )


def fetch_energies(daemon, table_path):
    with Remote(ConnectionConfig.load(daemon.state_directory)) as remote, table_path.open("wb") as file:
        fetch_table(remote, file)
    library = Library.from_csv(table_path)
    return dict(zip(library.uris, library.numeric_columns["energy"].tolist(), strict=True))


@pytest.mark.slow
def test_journey_from_lowest_to_highest_energy_with_a_rejection_midway(tmp_path, create_daemon):
    music = tmp_path / "music"
    song_count = copy_demo_music(music)
    with MpdServer(tmp_path / "mpd", music) as mpd:
        daemon = create_daemon("--mpd", mpd.start().address, "--music", music).start()
        wait_until(lambda: daemon.state["library"]["analysed"] == song_count, "the analysis", timeout_s=600)
        energy_by_uri = fetch_energies(daemon, tmp_path / "songs.csv")
        start, end = min(energy_by_uri, key=energy_by_uri.get), max(energy_by_uri, key=energy_by_uri.get)
        daemon.call("journey", start=start, end=end, play=True)
        played = []
        for position in range(10):
            wait_until(lambda: mpd.get_current_uri() not in (None, *played))
            played.append(mpd.get_current_uri())
            assert (mpd.get_status()["state"], daemon.call("status")["state"]["mode"]) == ("play", "journey")
            if position == 4:
                daemon.call("reject")
            else:
                mpd.call("seekcur", float(mpd.get_status()["duration"]) - 0.5)
        wait_until(lambda: daemon.state["mode"] == "radio" and mpd.get_current_uri() not in (None, *played))
    energies = [energy_by_uri[uri] for uri in played]
    assert (played[0], played[-1]) == (start, end)
    assert np.diff(energies).min() > -0.05 * np.ptp(energies) and np.corrcoef(energies, range(10))[0, 1] > 0.9
