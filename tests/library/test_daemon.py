"""The library through a real daemon and MPD. The tests share one daemon, and each modifies different songs."""

import base64
import csv
import io
import json
import os
import shutil
from typing import NamedTuple

import pytest
from mutagen.flac import FLAC

from tests.harness.daemon import Daemon
from tests.harness.music import write_song
from tests.harness.polling import wait_until
from tests.harness.servers import MpdServer
from tests.library.musicbrainz_server import build_recording, build_release, run_musicbrainz_server

CUE_SHEET = 'PERFORMER "Cue Band"\nFILE "image.flac" WAVE\n' + "".join(
    f'TRACK 0{n} AUDIO\nTITLE "Side {n}"\nINDEX 01 00:{12 * (n - 1):02}:00\n' for n in (1, 2)
)


class System(NamedTuple):
    daemon: Daemon
    mpd: MpdServer
    music: os.PathLike

    def get_attributes(self, uri):
        """Return (value, source) by attribute name."""
        return {
            item["name"]: (item["value"], item["source"]) for item in self.daemon.call("song", song=uri)["attributes"]
        }

    def wait_for_analysis(self):
        wait_until(lambda: (n := self.daemon.state["library"])["analysed"] + n["failed"] == n["songs"], "analysis", 240)


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    directory = tmp_path_factory.mktemp("system")
    music = directory / "music"
    for number, name in enumerate(["one", "two", "three", "four", "five", "six"]):
        tags = {"title": name.title(), "artist": "The Band", "album": "AB"[number // 3], "genre": "Jazz"}
        write_song(music / f"{name}.flac", tags | {"producer": "Teo", "bpm": "99"}, 200 + 30 * number, seconds=12)
    write_song(music / "silence.flac", {"title": "=1+1"}, pitch_hz=0, seconds=12)
    write_song(music / "rip/image.flac", pitch_hz=333.3, seconds=25)
    (music / "rip/image.cue").write_text(CUE_SHEET)
    with (
        run_musicbrainz_server(
            [build_recording(1, "Six", "The Band", 12, [build_release("B", "1960", "Blue")])]
        ) as server,
        MpdServer(directory / "mpd", music) as mpd,
        Daemon(
            directory / "patsd", "--mpd", mpd.start().address, "--music", music, "--musicbrainz", server.url
        ) as daemon,
    ):
        system = System(daemon.start(), mpd, music)
        system.wait_for_analysis()
        assert not server.requests
        yield system


def test_analysis_reports_sources_and_failure_reasons(system):
    assert system.daemon.state["library"] == {"songs": 9, "analysed": 8, "failed": 1}
    attributes = system.get_attributes("one.flac")
    assert (attributes["artist"], attributes["live"]) == ((["The Band"], "tag"), (["no"], "derived"))
    assert (attributes["producer"], attributes["tempo"]) == ((["Teo"], "tag"), (99, "tag"))
    assert attributes["loudness"][1] == system.get_attributes("rip/image.cue/track0002")["loudness"][1] == "analysis"
    assert "silent" in system.daemon.call("song", song="silence.flac")["failure"]


def test_cepstral_coefficients_are_listed_only_on_request(system):
    assert "mfcc_1" not in system.daemon.run_pats("song", "one.flac").stdout
    assert "mfcc_1" in system.daemon.run_pats("song", "one.flac", "--all").stdout


def test_browse_filters(system):
    albums = system.daemon.call("browse", kind="albums", artist="the band")
    assert [(item["name"], item["songs"]) for item in albums["items"]] == [("A", 3), ("B", 3)]
    assert system.daemon.call("browse", kind="songs", album=albums["items"][0]["uri"], limit=1)["total"] == 3
    assert system.daemon.call("browse", kind="songs", station="jazz")["total"] == 6
    assert "no station" in system.daemon.call_expecting_error("browse", station="xyzzy")["message"]


def test_edit_overrides_a_tag_until_it_is_cleared(system):
    original_bytes = (system.music / "two.flac").read_bytes()
    assert system.daemon.run_pats("edit", "--song", "one", "--album", "Tempo=120,5", "mood=calm; blue").returncode == 0
    attributes = system.get_attributes("two.flac")
    assert (attributes["tempo"], attributes["mood"]) == ((120.5, "edit"), (["calm", "blue"], "edit"))
    assert "mood" not in system.get_attributes("four.flac")
    system.daemon.call("edit", song="one.flac", album=True, values={"tempo": ""})
    assert system.get_attributes("two.flac")["tempo"] == (99, "tag")
    assert (system.music / "two.flac").read_bytes() == original_bytes


def test_tag_is_blanked_and_a_measured_duration_is_kept(system):
    assert "Blanked producer" in system.daemon.call("edit", song="three.flac", values={"producer": ""})["text"]
    assert "measured" in system.daemon.call("import", csv="uri,duration\nthree.flac,12000")["text"]
    attributes = system.get_attributes("three.flac")
    assert ("producer" in attributes, attributes["duration"]) == (False, (12, "tag"))
    system.daemon.call("edit", song="three.flac", values={"producer": ""}, revert=True)
    assert system.get_attributes("three.flac")["producer"] == (["Teo"], "tag")


def test_artist_ban_survives_an_edit_and_is_lifted_by_the_new_name(system):
    daemon, uri = system.daemon, "rip/image.cue/track0001"
    daemon.call("ban", artist="cue band")
    daemon.call("edit", song=uri, values={"artist": "Cue Orchestra"})
    assert uri not in [song["uri"] for song in daemon.call("playlist", song="one.flac", length=20)["songs"]]
    assert daemon.call("ban")["artists"] == ["Cue Band"]
    daemon.call("ban", artist="Cue Orchestra", lift=True)
    assert uri in [song["uri"] for song in daemon.call("playlist", song="one.flac", length=20)["songs"]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"song": "the band", "values": {"year": 1959}}, "could be"),
        ({"song": "one.flac", "values": {"year": "soon"}}, "four digits"),
        ({"song": "one.flac", "values": {"uri": "x"}}, "cannot name"),
        ({"song": "one.flac", "values": {"_features_version": 9}}, "cannot name"),
        ({"song": "one.flac", "values": {"title": "x" * 301}}, "at most"),
        ({"song": "silence.flac", "album": True, "values": {"year": 1959}}, "on no album"),
    ],
)
def test_invalid_edit_is_rejected(system, arguments, cause):
    assert cause in system.daemon.call_expecting_error("edit", **arguments)["message"]


def test_exported_table_is_imported_with_a_new_column(system, tmp_path):
    table = tmp_path / "songs.csv"
    assert system.daemon.run_pats("export", table).returncode == 0
    rows = list(csv.DictReader(io.StringIO(table.read_text())))
    assert "'=1+1" in [row["title"] for row in rows]
    assert system.daemon.call("import", csv=table.read_text())["values"] == 0

    with table.open("w") as file:
        writer = csv.DictWriter(file, [*rows[0], "Stars"], delimiter=";")
        writer.writeheader()
        writer.writerows([*(row | {"Stars": "4,5"} for row in rows), {"uri": "elsewhere.mp3"}])
        file.write("\n" * 600_000)  # more than one part
    result = json.loads(system.daemon.run_pats("--json", "import", table).stdout)
    assert (result["songs"], result["values"], result["unknown"]) == (9, 9, 1)
    assert system.get_attributes("silence.flac")["stars"] == (4.5, "table")
    assert system.get_attributes("silence.flac")["title"] == (["=1+1"], "tag")


def test_invalid_table_changes_nothing(system):
    assert (
        "row 3" in system.daemon.call_expecting_error("import", csv="uri,year\none.flac,1900\ntwo.flac,soon")["message"]
    )
    assert "year" not in system.get_attributes("one.flac")
    assert (
        "no uri of the table"
        in system.daemon.call_expecting_error("import", csv="uri,year\n/etc/passwd,1900")["message"]
    )
    ticket = system.daemon.call("import", data=base64.b64encode(b"uri,").decode(), more=True)["ticket"]
    system.daemon.call("import", csv="year", ticket=ticket, more=True)
    assert "start it again" in system.daemon.call_expecting_error("import", csv="year", ticket=ticket)["message"]
    assert "not a .csv file" in system.daemon.run_pats("export", system.music / "one.flac").stderr


def test_lookup_fills_in_missing_attributes(system):
    assert "contact" in system.daemon.call_expecting_error("lookup", song="six.flac")["message"]
    assert system.daemon.call("lookup", song="six.flac", contact="me@example.org")["found"] == 1
    attributes = system.get_attributes("six.flac")
    assert (attributes["label"], attributes["producer"]) == ((["Blue"], "lookup"), (["Teo"], "tag"))
    assert attributes["ensemble_size"] == (3, "derived")
    assert system.daemon.call("lookup", scope="library")["running"]
    assert system.daemon.call_expecting_error("lookup", song="six.flac")["code"] == "busy"
    assert not system.daemon.call("lookup", stop=True)["running"]


def test_song_keeps_its_data_when_moved_and_retagged_while_the_daemon_is_stopped(system):
    daemon = system.daemon
    daemon.call("judge", liked=["four.flac"], rejected=["five.flac"], context="moves")
    daemon.call("edit", song="five.flac", values={"place": "Oslo"})
    loudness = system.get_attributes("five.flac")["loudness"]
    daemon.stop()
    (system.music / "new").mkdir()
    for name in ("four", "five"):
        shutil.move(system.music / f"{name}.flac", system.music / f"new/{name}.flac")
    song = FLAC(system.music / "new/five.flac")
    song["title"] = "Take Five"
    song.save()
    system.mpd.update_database()
    daemon.start()
    wait_until(lambda: daemon.call("verdicts", context="moves")["rejected"] == ["new/five.flac"], "the verdict to move")
    assert daemon.call("verdicts", context="moves")["liked"] == ["new/four.flac"]
    system.wait_for_analysis()
    attributes = system.get_attributes("new/five.flac")
    assert (attributes["title"][0], attributes["place"][0], attributes["loudness"]) == (
        ["Take Five"],
        ["Oslo"],
        loudness,
    )
    assert daemon.log.count("is silent") == 1
