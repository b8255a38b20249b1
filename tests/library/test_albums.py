"""Album identity across directory layouts, album order, and the formats of movements."""

import pytest

from patsd.library import Library
from patsd.library.grouping.works import group_movements
from patsd.library.metadata.tags import parse_tags
from patsd.library.query.browse import Browser

ALBUM = {"album": "Tides", "albumartist": "Ada Lund", "artist": "Ada Lund"}
SAMPLER = {"album": "Tides"}


def build_browser(songs):
    """`songs` maps each URI to its tags. The library has the reverse order."""
    rows = [(uri, parse_tags({"title": f"Song {n}"} | tags)) for n, (uri, tags) in enumerate(songs.items())]
    return Browser(Library(rows[::-1]))


def list_albums(songs):
    browser = build_browser(songs)
    return [(entry.name, entry.song_count) for entry in browser.get_page("albums", browser.select_songs()).entries]


def assert_one_album_in_order(songs):
    browser = build_browser(songs)
    page = browser.get_page("songs", browser.select_songs(album=next(iter(songs))), by_track=True)
    assert [entry.song.uri for entry in page.entries] == list(songs)
    assert list_albums(songs) == [("Tides", len(songs))]


@pytest.mark.parametrize("has_disc_tags", [True, False])
@pytest.mark.parametrize(
    "directories",
    [
        ("Tides/CD2", "Tides/CD10"),
        ("Tides/Digital Media 01", "Tides/Digital Media 02"),
        ('Tides/12" Vinyl 01', 'Tides/12" Vinyl 02'),
        ("Tides (Disc 1)", "Tides (Disc 2)"),
        ("Tides [CD 1 - Ebb]", "Tides [CD 2 - Flow]"),
        ("Tides/Tides CD1", "Tides/Tides_cd2"),
        ("Tides/Disc Three", "Tides/Disc Four"),
        ("Tides/Side A", "Tides/Side B"),
        ("1999 - Tides/Ebb", "1999 - Tides/Flow"),
        ("Tides/1", "Tides/2"),
    ],
)
def test_disc_directories_form_one_album(directories, has_disc_tags):
    assert_one_album_in_order(
        {
            f"Ada Lund/{directory}/{name}.flac": ALBUM
            | {"track": track}
            | ({"disc": f"{disc}/2"} if has_disc_tags else {})
            for disc, directory in enumerate(directories, 1)
            for name, track in (("z", "1"), ("a", "2"))
        }
    )


@pytest.mark.parametrize(
    "tags", [{"albumartist": "Various Artists"}, {"compilation": "1"}, {"musicbrainz_albumid": "1"}]
)
def test_compilation_with_a_directory_per_artist_is_one_album(tags):
    assert_one_album_in_order(
        {
            f"{artist}/Tides/x.flac": SAMPLER | tags | {"artist": artist, "track": str(n), "date": f"199{n}"}
            for n, artist in enumerate("ZYX", 1)
        }
    )


@pytest.mark.parametrize(
    "songs",
    [
        {"z.flac": {"track": "A1"}, "y.flac": {"track": "A2"}, "x.flac": {"track": "B"}, "w.flac": {"track": "c-1"}},
        {"z.flac": {"track": "1-09"}, "y.flac": {"track": "1.10"}, "x.flac": {"track": "2-01"}},
        {"z.flac": {"track": "2", "disc": "A"}, "y.flac": {"track": "1", "disc": "B"}},
        {"1-01.flac": {"track": "1"}, "1-02.flac": {"track": "2"}, "2-01.flac": {"track": "1"}},
        {"1 z.flac": {"track": "1"}, "2 y.flac": {}, "10 x.flac": {"track": "10"}},
        {"A2.flac": {}, "A10.flac": {}, "B1.flac": {}},
        {"z.flac": {"album": "Tides (Disc 1)", "track": "2"}, "y.flac": {"album": "Tides CD2", "track": "1"}},
    ],
)
def test_track_numbering_gives_the_album_order(songs):
    assert_one_album_in_order({f"Tides/{name}": ALBUM | tags for name, tags in songs.items()})


@pytest.mark.parametrize(
    ("tags", "other_directory", "other_tags"),
    [
        (ALBUM, "b", ALBUM),
        (ALBUM | {"title": "Same"}, "mp3", ALBUM | {"title": "Same"}),
        (ALBUM | {"date": "1994"}, "b", ALBUM | {"date": "2001", "track": "2"}),
        (ALBUM | {"date": "1994"}, "a", ALBUM | {"date": "2001"}),
        (ALBUM | {"musicbrainz_albumid": "1"}, "b", ALBUM | {"musicbrainz_albumid": "2", "track": "2"}),
        (SAMPLER | {"artist": "X"}, "b", SAMPLER | {"artist": "Y", "track": "2"}),
        (SAMPLER | {"artist": "X"}, "a", SAMPLER | {"artist": "Y"}),
    ],
)
def test_distinct_albums_of_one_name_stay_apart(tags, other_directory, other_tags):
    songs = {"a/1.flac": {"track": "1"} | tags, f"{other_directory}/2.flac": {"track": "1"} | other_tags}
    assert list_albums(songs) == [("Tides", 1), ("Tides", 1)]


def group_titles(titles, **tags):
    rows = (
        {"title": title, "album": "A", "track": str(n + 1)} | {tag: value.format(title) for tag, value in tags.items()}
        for n, title in enumerate(titles)
    )
    return group_movements(Library((f"x/{n}.flac", parse_tags(row)) for n, row in enumerate(rows)))


@pytest.mark.parametrize(
    "template",
    [
        "Symphony No. {work} in F, {roman}. {tempo}",
        "Symphony No. {work} {roman}. {tempo}",
        "Symphony No. {work} ({roman}. {tempo})",
        "Symphony No. {work}: {roman} - {tempo}",
        "Symphony No. {work}, {number}. {tempo}",
        "Symphony No. {work}, Mvt. {number}",
        "Sonata Op. {work}, {tempo}",
        "Halvard: Symphony No. {work}: {tempo}",
        "Sea Pictures {work}; {roman}. {tempo}",
        "Quartet {work} - {ordinal} movement",
        "{roman}. {tempo}",
    ],
)
def test_movement_title_formats(template):
    movements = [("I", 1, "1st", "Allegro"), ("II", 2, "2nd", "Adagio")]
    titles = [
        template.format(work=work, roman=roman, number=number, ordinal=ordinal, tempo=tempo)
        for work in (1, 2)
        for roman, number, ordinal, tempo in movements
    ]
    assert group_titles(titles) == [[0, 1], [2, 3]]


def test_movements_by_work_or_grouping_alone():
    titles = ["Dawn", "Storm"]
    for tags in ({"work": "Sea Pictures"}, {"work": "Suite No. 1: {}"}, {"grouping": "Suite No. 1"}):
        assert group_titles(titles, **tags) == [[0, 1]]
    assert group_titles(titles, grouping="Favourites") == group_titles(titles, work="{}") == []
    assert group_titles(["Sweet Suite, I Love You", "Sweet Suite, Be Mine"]) == []
