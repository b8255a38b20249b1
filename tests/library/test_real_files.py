"""Irregular tags and file names, through a real MPD and daemon."""

import shutil
import unicodedata

import pytest

from tests.harness.daemon import Daemon
from tests.harness.music import write_song
from tests.harness.polling import wait_until
from tests.harness.servers import MpdServer

SPECIAL_CHARS_URI = 'odd/ "quoted" it\'s \\ 100% #1 [a*b?] $(x); 🎵.flac'
NFD_URI = unicodedata.normalize("NFD", "odd/Jóga.flac")
HELP = {"title": "Help!", "artist": "The Beatles"}
VERSIONS = {
    "beatles/help.flac": HELP | {"album": "Help!"},
    "beatles/help (copy).flac": HELP | {"album": "Help!"},
    "hits/help.flac": HELP | {"title": "Help! (2009 Remaster)", "album": "Hits", "albumartist": "Various Artists"},
}
SONGS = VERSIONS | {
    "hits/other.flac": {"title": "Other", "artist": "Guns N’ Roses", "album": "Hits", "albumartist": "Various Artists"},
    "guns/hit.flac": {"title": "Hit", "artist": "guns n' roses", "album": "Hits", "date": "3.2.1987"},
    "odd/untagged_song.flac": {},
    "odd/repeated.flac": {"title": ["First", "Second"], "artist": ["Ann", "Bob", "ann"], "date": ["0000", "℗ 1971"]},
    "odd/huge.flac": {"title": "long " * 1000, "genre": [f"genre {n}" for n in range(400)], "date": "unknown"},
    SPECIAL_CHARS_URI: {"title": "Группа 東京 שיר", "artist": "Björk"},
    NFD_URI: {"title": unicodedata.normalize("NFD", "Jóga"), "artist": unicodedata.normalize("NFD", "Björk")},
    **{f"nas/{n}.flac": {"title": f"Far {n}", "artist": f"Band {n}"} for n in range(3)},
}


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    directory = tmp_path_factory.mktemp("system")
    for uri, tags in SONGS.items():
        write_song(directory / "music" / uri, tags, seconds=20)
    with (
        MpdServer(directory / "mpd", directory / "music") as mpd,
        Daemon(directory / "patsd", "--mpd", mpd.address) as daemon,
    ):
        mpd.start()
        yield daemon.start(), mpd, directory / "music"


@pytest.fixture
def call(system):
    return system[0].call


def get_values(call, uri):
    return {item["name"]: item["value"] for item in call("song", song=uri)["attributes"]}


def get_uris(songs):
    return [song["uri"] for song in songs]


def test_missing_repeated_and_huge_tags(call):
    assert [song["title"] for song in call("search", text="untagged")["songs"]] == ["untagged_song"]
    repeated, huge = get_values(call, "odd/repeated.flac"), get_values(call, "odd/huge.flac")
    assert (repeated["title"], repeated["artist"], repeated["year"]) == (["First"], ["Ann", "Bob"], 1971)
    assert (len(huge["title"][0]), len(huge["genre"]), huge.get("year")) == (299, 120, None)
    assert get_values(call, "guns/hit.flac")["year"] == 1987


def test_spelling_variants_are_one_artist(call):
    assert sorted(get_uris(call("browse", kind="songs", artist="BJÖRK")["items"])) == sorted(
        [SPECIAL_CHARS_URI, NFD_URI]
    )
    assert call("browse", kind="songs", artist="Guns N' Roses")["total"] == 2
    assert get_uris(call("search", text="joga")["songs"]) == [NFD_URI]


def test_compilation_is_one_album_distinct_from_another_of_the_same_name(call):
    albums = [(item["name"], item["artist"], item["songs"]) for item in call("browse", kind="albums")["items"]]
    assert sorted(songs for name, _, songs in albums if name == "Hits") == [1, 2]
    assert ("Hits", "Various Artists", 2) in albums
    assert call("edit", song="hits/other.flac", album=True, values={"label": "K-tel"})["edited"] == 2
    assert "label" not in get_values(call, "guns/hit.flac")


@pytest.mark.parametrize("uri", [SPECIAL_CHARS_URI, NFD_URI])
def test_special_file_names_play_and_survive_export_and_import(system, call, uri):
    call("start", song=uri)
    wait_until(lambda: system[1].get_current_uri() == uri)
    result = call("import", csv=call("export")["csv"])
    assert (result["songs"], result["values"], result["unknown"]) == (len(SONGS), 0, 0)


@pytest.mark.parametrize("seed", ["beatles/help.flac", "hits/help.flac", "nas/0.flac"])
def test_playlist_has_one_version_of_a_song(call, seed):
    playlist = get_uris(call("playlist", song=seed, length=len(SONGS) - 2)["songs"])
    assert len(VERSIONS.keys() & playlist) == 1


@pytest.mark.parametrize("missing_directory", ["nas", "."])
def test_unmounted_nas_loses_no_data(system, call, missing_directory, tmp_path):
    daemon, mpd, music = system
    call("judge", liked=["nas/0.flac"], rejected=["nas/1.flac"], context="far")
    call("edit", song="nas/2.flac", values={"place": "Oslo"})
    call("import", csv="uri,stars\nnas/2.flac,4")
    for item in list((music / missing_directory).iterdir()):
        shutil.move(item, tmp_path)
    mpd.update_database()
    wait_until(lambda: daemon.state["library"]["songs"] == (len(SONGS) - 3 if missing_directory == "nas" else 0))
    for item in list(tmp_path.iterdir()):
        shutil.move(item, music / missing_directory)
    mpd.update_database()
    wait_until(lambda: daemon.state["library"]["songs"] == len(SONGS))
    verdicts, song = call("verdicts", context="far"), get_values(call, "nas/2.flac")
    assert (verdicts["liked"], verdicts["rejected"]) == (["nas/0.flac"], ["nas/1.flac"])
    assert (song["place"], song["stars"]) == (["Oslo"], 4)
