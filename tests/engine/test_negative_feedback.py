"""End to end: the only explicit feedback is rejections, so all positive examples come from MPD's playback events."""

import wave

import pytest

from patsd.library import Library
from patsd.library.formats.csv_writer import write_table
from tests.engine.listeners import create_rule_listener
from tests.harness.polling import wait_until
from tests.harness.servers import MpdServer
from tests.harness.synthetic_library import build_synthetic_library

SONG_DURATION_S = 2
SAMPLE_RATE_HZ = 192_000  # high enough that a song exceeds the buffer of MPD's output


def write_silent_files(directory, uris):
    directory.mkdir()
    with wave.open(str(directory / uris[0]), "wb") as file:
        file.setparams((2, 2, SAMPLE_RATE_HZ, 0, "NONE", ""))
        file.writeframes(bytes(4 * SAMPLE_RATE_HZ * SONG_DURATION_S))
    for uri in uris[1:]:
        (directory / uri).hardlink_to(directory / uris[0])


def run_radio(daemon, listener, count):
    """Reject each song that `listener` dislikes and let the others finish. Return the URIs started after the seed."""
    offset = len(daemon.observer.received_messages)
    daemon.call("start", song=listener.get_seed(0), context="evening")

    def get_started_uris():
        events = daemon.observer.get_payloads("event", offset)
        return [event["song"]["uri"] for event in events if event["event_type"] == "started"][1:]

    for index in range(count):
        (uri,) = wait_until(lambda index=index: get_started_uris()[index : index + 1], "the next song")
        if uri not in listener.fits:
            daemon.call("reject", song=uri)
    daemon.call("stop")
    return get_started_uris()[:count]


@pytest.mark.slow
def test_radio_learns_from_rejections_alone(tmp_path, create_daemon):
    rows = enumerate(build_synthetic_library(300, seed=5, audio=True).iter_rows())
    library = Library((f"{index}.wav", {**row, "length": row["duration"]}) for index, (_, row) in rows)
    listener = create_rule_listener(library)
    write_silent_files(tmp_path / "music", library.uris)
    write_table(tmp_path / "songs.csv", library)
    with MpdServer(tmp_path / "mpd", tmp_path / "music") as mpd:
        daemon = create_daemon("--mpd", mpd.start().address).start()
        assert not (result := daemon.run_pats("import", tmp_path / "songs.csv")).returncode, result.stderr
        played = run_radio(daemon, listener, 30)
        assert daemon.call("verdicts")["liked"] == []
        assert len(listener.fits.intersection(played)) / len(played) > 1.5 * len(listener.fits) / len(library)
