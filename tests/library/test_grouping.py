"""Versions, albums, works, content types and artists."""

import pytest

from patsd.engine import Curator
from patsd.library import Library
from patsd.library.grouping.albums import get_album_hashes
from patsd.library.grouping.artists import get_artist_ids
from patsd.library.grouping.content_types import ContentType, classify_content, describe_exclusion
from patsd.library.grouping.versions import get_recording_ids, get_version_hashes
from patsd.library.grouping.works import group_movements
from patsd.library.metadata.tags import parse_mpd_entry


def build_library(*entries):
    return Library((entry.get("file", f"x/{n}.flac"), parse_mpd_entry(entry)) for n, entry in enumerate(entries))


HELP = {"title": "Help!", "artist": "The Beatles", "album": "Help!", "duration": "140"}
INTRO = HELP | {"title": "Intro"}
SPOKEN_GENRES = ("Audioplay", "Radio Play", "Radio-Drama", "Spoken-Word", "Kinderhörspiel", "Ljudbok", "Interview")
NO_ARTIST = {"title": "Help!", "duration": "140"}


@pytest.mark.parametrize(
    ("tags", "other_tags", "are_versions"),
    [
        (HELP, HELP | {"album": "1", "artist": "Beatles, The"}, True),
        (HELP, HELP | {"title": "Help - 2009 Remaster"}, True),
        (HELP, HELP | {"title": "HELP (Live at the BBC) [Mono]", "duration": "190"}, True),
        (HELP, HELP | {"title": "Help! feat. Billy", "artist": "The Beatles feat. Billy"}, True),
        (HELP, HELP | {"title": "Help! (Part 2)"}, False),
        (HELP, HELP | {"title": "Help! (I Need Somebody Else)"}, False),
        (HELP, HELP | {"artist": "Bananarama"}, False),
        (HELP | {"title": "愛"}, HELP | {"title": "恋"}, False),
        (HELP | {"title": "?"}, HELP | {"title": "!!!"}, False),
        (INTRO, INTRO | {"duration": "141"}, True),
        (INTRO, INTRO | {"duration": "30"}, False),
        (INTRO, INTRO | {"album": "Another"}, False),
        (INTRO, INTRO | {"artist": "Another"}, False),
        (NO_ARTIST, NO_ARTIST, True),
        (NO_ARTIST, NO_ARTIST | {"duration": "300"}, False),
        ({"title": "Track 01", "duration": "9"}, {"title": "Track 01", "duration": "9"}, False),
        ({"duration": "9"}, {"duration": "9"}, False),
        ({"artist": "A"}, {"artist": "A"}, False),
        ({"file": "a.flac", "duration": "9"}, {"file": "a.mp3", "duration": "9"}, True),
        ({"file": "x.cue/track0001", "artist": "A"}, {"file": "x.cue/track0002", "artist": "A"}, False),
        ({"file": "song.1", "artist": "A"}, {"file": "song.2", "artist": "A"}, False),
    ],
)
def test_version_grouping(tags, other_tags, are_versions):
    first, second = get_version_hashes(build_library(tags, other_tags))
    assert (first == second) == are_versions


def test_albums_of_one_name_are_distinct():
    hits = {"album": "Greatest Hits"}
    hashes = get_album_hashes(
        build_library(
            hits | {"file": "Queen/Hits/CD1/1.flac", "artist": "Queen"},
            hits | {"file": "Queen/Hits/Disc 2/1.flac", "artist": "Queen & David Bowie"},
            hits | {"file": "ABBA/Hits/1.flac", "artist": "ABBA"},
            hits | {"file": "a.flac", "artist": "Blur"},
            hits | {"file": "b.flac", "artist": "Cher"},
            {"file": "c.flac"},
        )
    )
    assert hashes[0] == hashes[1]
    assert len(set(hashes[1:5])) == 4
    assert hashes[5] == 0


def build_album(*titles, **tags):
    return [{"title": title, "album": "A", "track": str(track), **tags} for track, title in enumerate(titles, 1)]


def test_movements_by_title_are_in_track_order():
    songs = build_album("Symphony No. 5: I. Allegro", "Symphony No. 5: II. Andante", "Egmont", "Sonata Op. 2 - Largo")
    songs += build_album("", "", "", "", "Sonata Op. 2 - Presto")[4:]
    assert sorted(group_movements(build_library(*songs[::-1]))) == [[1, 0], [4, 3]]


def test_movements_by_tag():
    assert group_movements(build_library(*build_album("Allegro", "Largo", work="Winter", movementnumber="1"))) == [
        [0, 1]
    ]


def test_each_format_and_recording_is_a_separate_work():
    parts = ("Suite: I. Prelude", "Suite: II. Gigue")
    formats = [
        song | {"file": f"x/{song['track']}.{extension}"}
        for extension in ("flac", "mp3")
        for song in build_album(*parts)
    ]
    assert group_movements(build_library(*formats)) == [[0, 1], [2, 3]]
    assert group_movements(build_library(*build_album(*parts, "Applause", *parts))) == [[0, 1], [3, 4]]
    assert group_movements(build_library(*build_album(*parts, *parts))) == [[0, 1], [2, 3]]


@pytest.mark.parametrize(
    "songs",
    [
        build_album("Miles Davis - So What", "Miles Davis - Blue in Green"),
        build_album("Miles Davis Quintet 1956 - Oleo", "Miles Davis Quintet 1956 - Four"),
        build_album("Blink 182 - I Miss You", "Blink 182 - I Won't Be Home"),
        build_album("Mix Tape - 01. One", "Mix Tape - 02. Two"),
        build_album("Oleo", "Oleo (take 2)", work="Oleo"),
        build_album(*(f"Aida: {number}. Scene" for number in range(1, 30))),
        [{"title": "Suite: I. Prelude", "album": "A"}, {"title": "Suite: II. Gigue", "album": "B"}],
    ],
)
def test_unrelated_tracks_are_not_grouped(songs):
    assert group_movements(build_library(*songs)) == []


@pytest.mark.parametrize(
    ("entry", "content_type"),
    [
        ({"genre": "Hörbuch"}, ContentType.AUDIOBOOK),
        ({"file": "Audio Books/Dickens/1.mp3", "title": "A Christmas Carol"}, ContentType.AUDIOBOOK),
        ({"file": "book.m4b"}, ContentType.AUDIOBOOK),
        ({"genre": "News; Podcast"}, ContentType.PODCAST),
        ({"genre": "Holiday"}, ContentType.SEASONAL),
        ({"title": "White Christmas"}, ContentType.SEASONAL),
        ({"album": "Weihnachtsoratorium"}, ContentType.SEASONAL),
        ({"file": "Xmas/1.mp3"}, ContentType.SEASONAL),
        ({"file": "Holiday/1.mp3", "title": "Holiday", "artist": "Billie Holiday"}, ContentType.ORDINARY),
        *(({"genre": genre}, ContentType.AUDIOBOOK) for genre in SPOKEN_GENRES),
        ({"releasetype": "album; spokenword"}, ContentType.AUDIOBOOK),
        ({"title": "Silent Night (Live)"}, ContentType.SEASONAL),
        ({"title": "Silent Nightmare", "album": "Ferry to Christmas Island"}, ContentType.ORDINARY),
        ({"title": "Texmaster", "file": "Band/Christmas Island/1.mp3"}, ContentType.ORDINARY),
        ({"file": "Lloyd Christmas/Album/1.mp3", "artist": "Lloyd Christmas"}, ContentType.ORDINARY),
        ({"genre": "Comedy Rock; Talking Blues", "file": "Poetry/1.mp3"}, ContentType.ORDINARY),
        ({"file": "Speech/Hoopla/1.mp3", "artist": "Speech"}, ContentType.ORDINARY),
    ],
)
def test_content_classification(entry, content_type):
    assert classify_content(build_library(HELP, entry, INTRO)).tolist() == [0, content_type, 0]


def test_empty_library_has_no_groups():
    assert (
        len(get_version_hashes(Library())) == len(group_movements(Library())) == len(classify_content(Library())) == 0
    )


def test_artists_of_one_name_are_distinguished_by_musicbrainz_id():
    entries = [{"artist": "Nirvana", "musicbrainz_artistid": artist_id} for artist_id in "112"]
    entries += [{"artist": "Band"}, {"artist": "The Band (feat. Ann)", "musicbrainz_artistid": "3"}, {}, {}]
    assert get_artist_ids(build_library(*entries)).tolist() == [0, 0, 1, 2, 2, 3, 4]


def test_exclusion_is_explained_and_an_edit_overrides_it():
    book, carol = {"genre": ("Audiobook",)}, {"title": ("Jingle Bells",)}
    rows = [book, carol, book | {"content_type": ("music",)}, {"content_type": ("podcast",)}, {}]
    library = Library((f"{n}.mp3", row) for n, row in enumerate(rows))
    assert classify_content(library).tolist() == [1, 3, 0, 2, 0]
    assert [*map(describe_exclusion, library)] == [
        "it is spoken word, by its genre",
        "it is Christmas music, by its title",
        None,
        "it is a podcast, by its content_type",
        None,
    ]


@pytest.mark.parametrize(
    ("other_tags", "is_same_recording"),
    [
        ({"file": "mp3/help.mp3", "album": "1", "duration": "142"}, True),
        ({"title": "Help! (2009 Remastered Version)"}, True),
        ({"title": "Help! (Live)"}, False),
        ({"title": "Help! - Club Remix"}, False),
        ({"releasetype": "live"}, False),
        ({"duration": "190"}, False),
        ({"artist": "Bananarama"}, False),
    ],
)
def test_ban_and_rejection_cover_the_other_files_of_a_recording(other_tags, is_same_recording):
    library = build_library(HELP, HELP | other_tags, INTRO)
    assert len(set(get_recording_ids(library))) == 3 - is_same_recording
    expected_mask, curator = [False, not is_same_recording, True], Curator(library)
    curator.judge("dinner", rejected=library.uris[:1])
    assert curator.get_allowed_mask("dinner").tolist() == expected_mask
    curator.set_bans(songs=library.uris[:1])
    assert curator.get_allowed_mask("party").tolist() == expected_mask
