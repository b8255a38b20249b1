from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from patsd.library.metadata.tags import parse_mpd_entry
from patsd.library.mpd_index import MpdIndex

RELEASED_CACHE = Path(__file__).parent / "data/listing-0.1.0.cache"
RELEASED_ENTRIES = [
    {
        "file": "a",
        "last-modified": "2020",
        "title": "A",
        "artist": ["Björk", "Ann"],
        "artistsort": "Bjork",
        "time": "9",
    },
    {"file": "b", "last-modified": "2020", "added": "2021", "duration": "100.5"},
]
"""The listing from which patsd 0.1.0 wrote `RELEASED_CACHE`."""
TAGS = st.fixed_dictionaries({}, optional={"title": st.sampled_from("xyX"), "genre": st.sampled_from(["p", "q; p"])})


def build_entries(listing):
    return [{"file": uri, **tags} for uri, tags in listing.items()]


@given(listings=st.lists(st.dictionaries(st.sampled_from("abcd"), TAGS), max_size=4))
def test_updated_index_equals_the_listing_after_save_and_load(listings, tmp_path_factory):
    index, path = MpdIndex(), tmp_path_factory.getbasetemp() / "listing.cache"
    for listing in listings:
        index.apply_listing(build_entries(listing), "key").save(path)
        index = MpdIndex.load(path)
        assert list(index.library.iter_rows()) == [(uri, parse_mpd_entry(tags)) for uri, tags in listing.items()]


def test_find_changed_uris_compares_any_two_indices():
    first = MpdIndex().apply_listing(build_entries({"a": {"title": "A"}, "b": {"title": "B"}, "c": {}}), "1")
    second = first.apply_listing(build_entries({"d": {}, "b": {"title": "New"}, "c": {}}), "2")
    third = second.apply_listing(build_entries({"a": {"title": "A"}, "b": {"title": "New"}, "c": {}}), "3")
    assert (second.find_changed_uris(first), third.find_changed_uris(first)) == (["d", "b"], ["b"])
    assert first.find_changed_uris(MpdIndex()) == ["a", "b", "c"]


def test_unchanged_listing_shares_the_library_and_ignores_repeated_entries():
    index = MpdIndex().apply_listing(RELEASED_ENTRIES, "1")
    assert index.apply_listing(RELEASED_ENTRIES * 2, "2").library is index.library


def test_released_cache_loads_and_is_parsed_again_with_equal_digests():
    released = MpdIndex.load(RELEASED_CACHE)
    assert (released.library.uris, released.library["a"].artist, released.key) == (["a", "b"], "Björk; Ann", "")
    current = released.apply_listing(RELEASED_ENTRIES, "key")
    assert current.find_changed_uris(released) == []
    assert current.library["a"].get_sort_names("artist") == ("Bjork",)
