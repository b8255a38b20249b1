"""Snapshots are immutable, and a snapshot built after any changes equals one built from scratch."""

import gc
import tempfile
from contextlib import closing
from pathlib import Path
from weakref import ref

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from patsd.jukebox.library_loader import LibraryLoader
from patsd.jukebox.library_manager import build_snapshot
from patsd.library import Library
from patsd.library.library import memoize_by_columns
from patsd.library.normalization import fold_text
from patsd.library.query.sort_index import UNKNOWN_NAMES
from patsd.store.attributes import write_rows
from patsd.store.database import Database

NAMES = st.sampled_from(["The Moon", "moon river", "Élan", "elan 2", "Zed 10", "Zed 9", "!", "雨", "Band 3"])
TITLES = NAMES | st.sampled_from(["Song 5", "Intro", "Sonata: I. Lento", "Sonata: II. Presto", "Silent Night (live)"])
TAGS = st.fixed_dictionaries(
    {"duration": st.sampled_from(["100", "101", "300"])},
    optional={
        "title": TITLES,
        "artist": st.lists(NAMES, min_size=1, max_size=2),
        "album": st.sampled_from(["Album 1", "Hits"]),
        "genre": st.sampled_from(["Jazz", "Rock", "Polka"]),
        "work": st.sampled_from(["Opus", "Song 5"]),
        "musicbrainz_artistid": st.sampled_from("12"),
    },
)
EDITS = st.fixed_dictionaries(
    {}, optional={"title": st.tuples(TITLES), "genre": st.just(("Ska", "Jazz")), "energy": st.sampled_from([0.5, 3.0])}
)
URIS = st.sampled_from(["a/x.mp3", "a/x.flac", "a/y.mp3", "b/moon.mp3", "0/5.mp3", "1/17.mp3"])
CHANGES = st.lists(
    st.tuples(st.dictionaries(URIS, st.none() | TAGS, max_size=3), st.dictionaries(URIS, EDITS, max_size=2)),
    min_size=1,
    max_size=3,
)
"""Each change is the new tags by URI, where None removes the song, and the new edits by URI."""
INITIAL_TAGS = {
    f"{n // 10}/{n}.mp3": {
        **{"title": f"Song {n % 20}", "artist": f"Band {n // 7}", "album": f"Album {n // 10}"},
        **{"genre": ["Jazz", "Rock"][n // 20 % 2], "duration": str(100 + n)},
    }
    for n in range(50)
}
INITIAL_EDITS = {uri: {"energy": n % 7.0} for n, uri in enumerate(INITIAL_TAGS)}


def iter_snapshots(changes):
    """Yield the initial snapshot, one per change, and finally one from a new loader without a cache file."""
    with tempfile.TemporaryDirectory() as directory, closing(Database(Path(directory, "store"))) as database:
        loader, songs, previous = LibraryLoader(database), {}, None
        for new_tags, edits in [(INITIAL_TAGS, INITIAL_EDITS), *changes]:
            songs = {uri: tags for uri, tags in (songs | new_tags).items() if tags}
            entries = [{"file": uri, **songs[uri]} for uri in sorted(songs)]
            with database.begin_transaction() as connection:
                write_rows(connection, "edit", edits.items())
            loader.update_mpd_index(entries, "key")
            snapshot = build_snapshot(loader)
            if previous:
                snapshot.curator.inherit_state(previous.curator)
            snapshot.curator.settle()
            assert len(snapshot.curator.playlist(snapshot.library.uris[-1])) == 11
            yield (previous := snapshot)
        Path(directory, "listing.cache").unlink()
        (loader := LibraryLoader(database)).update_mpd_index(entries, "key")
        yield build_snapshot(loader)


def query_snapshot(snapshot):
    """Return the results of a range of read-only queries."""
    results = [list(snapshot.library.iter_rows()), snapshot.counts, snapshot.mpd_index.metadata_digests.tolist()]
    results += [
        snapshot.search.find_songs(query) for query in ("moon", "mo riv", "zed 9", "雨", "x", "song 5", "rivre")
    ]
    for filters in ({}, {"artist": "the moon"}, {"genre": UNKNOWN_NAMES["genre"]}):
        for kind in ("songs", "albums", "artists", "genres"):
            page = snapshot.browser.get_page(kind, snapshot.browser.select_songs(**filters), limit=500)
            results += [page.letters, [(fold_text(item.name), item.song_count, item.song.uri) for item in page.entries]]
    return [*results, [song.uri for song in snapshot.library if snapshot.curator.is_banned(song.uri)]]


@settings(max_examples=25)
@given(CHANGES)
@example([({"a/x.mp3": {"title": "Song 5", "artist": "Third", "genre": "Jazz", "duration": "9"}}, {})])
@example([({}, {"0/5.mp3": {}})])
def test_snapshot_after_changes_equals_one_built_from_scratch(changes):
    *_, updated, from_scratch = iter_snapshots(changes)
    assert query_snapshot(updated) == query_snapshot(from_scratch)


@settings(max_examples=25)
@given(CHANGES)
@example([({"0/0.mp3": None}, {})])
def test_later_changes_do_not_alter_a_snapshot(changes):
    def record_state(snapshot):
        return query_snapshot(snapshot), snapshot.curator.features.quantized_values.tolist()

    for snapshot, expected in [(snapshot, record_state(snapshot)) for snapshot in iter_snapshots(changes)]:
        assert record_state(snapshot) == expected


def test_library_arrays_are_read_only():
    _, snapshot, _ = iter_snapshots([({"0/0.mp3": None}, {"0/1.mp3": {"genre": ("Ska",)}})])
    for library in (snapshot.library, snapshot.mpd_index.library):
        arrays = [snapshot.mpd_index.metadata_digests, *library.numeric_columns.values()]
        arrays += [array for column in library.categorical_columns.values() for array in (column.indptr, column.codes)]
        for array in arrays:
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 0


@pytest.mark.parametrize("map_directory", [lambda n: n + 1, lambda n: 4 - n], ids=["shifted", "reversed"])
def test_stored_values_follow_songs_that_take_each_others_paths(map_directory):
    songs = list(INITIAL_TAGS.values())
    before = {f"r{n // 10}/{n % 10}.mp3": tags for n, tags in enumerate(songs)}
    after = {f"r{map_directory(n // 10)}/{n % 10}.mp3": tags for n, tags in enumerate(songs)}
    edits = {uri: {"serial": float(n)} for n, uri in enumerate(before)}
    changes = [(dict.fromkeys(INITIAL_TAGS) | before, {}), ({}, edits), (dict.fromkeys(before) | after, {})]
    *_, snapshot, _ = iter_snapshots(changes)
    assert [snapshot.library[uri].attributes["serial"] for uri in after] == list(range(len(songs)))


def test_swap_is_detected_while_all_other_songs_are_retagged():
    first, *_, last = INITIAL_TAGS
    after = {uri: tags | {"title": f"New {uri}"} for uri, tags in INITIAL_TAGS.items()}
    after |= {first: INITIAL_TAGS[last], last: INITIAL_TAGS[first]}
    *_, snapshot, _ = iter_snapshots([({}, {first: {"serial": 1.0}, last: {"serial": 2.0}}), (after, {})])
    assert [snapshot.library[uri].attributes["serial"] for uri in (first, last)] == [2, 1]


def test_replaced_values_are_not_retained():
    changes = [({"0/0.mp3": {"title": f"Take {n}", "artist": f"Guest {n}"}}, {}) for n in range(3)]
    *_, snapshot, _ = iter_snapshots(changes)
    assert [title for title in snapshot.library.categorical_columns["title"].values if "Take" in title] == ["Take 2"]
    assert [snapshot.library.has_artist(f"Guest {n}") for n in range(3)] == [False, False, True]


@pytest.mark.parametrize("row", [{"stars": 3.0}, {"mood": ("blue",)}])
def test_new_attribute_reaches_the_engine_in_the_next_snapshot(row):
    _, snapshot, _ = iter_snapshots([({}, {"0/1.mp3": row, "0/2.mp3": row, "0/3.mp3": {"stars": 1.0}})])
    assert set(row) <= {*snapshot.curator.features.numeric_names, *snapshot.curator.features.categorical_names}


def test_snapshot_holds_no_reference_to_its_predecessor():
    snapshots = iter_snapshots([({"new.mp3": {"title": "New"}}, {})])
    first = next(snapshots)
    references = [ref(first.library), ref(first.curator.features), ref(first.curator.swarm)]
    del first
    second = next(snapshots)
    gc.collect()
    assert "new.mp3" in second.library
    assert [reference() for reference in references] == [None] * 3


def test_memoized_result_is_reused_only_for_equal_uris_and_columns():
    @memoize_by_columns("title")
    def get_rows(library):
        return list(library.iter_rows())

    rows = get_rows(Library([("a", {"title": ("A",), "year": 1959.0})]))
    assert rows == [("a", {"title": ("A",)})]
    assert get_rows(Library([("a", {"title": ("A",), "genre": ("Jazz",)})])) is rows
    assert get_rows(Library([("a", {"title": ("B",)})])) == [("a", {"title": ("B",)})]
    assert get_rows(Library([("b", {"title": ("B",)})])) == [("b", {"title": ("B",)})]
