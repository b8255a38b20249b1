"""The vectorized operations against dictionary-based reference implementations."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from patsd.library import Library
from patsd.library.hashing import factorize_hashes, find_hash_indices
from patsd.library.merge import merge_columns, replace_songs

VALUES = st.sampled_from([1.0, 2.0]) | st.lists(st.sampled_from("pqrs"), min_size=1, unique=True).map(tuple)
LAYERS = st.dictionaries(st.sampled_from("abcde"), st.dictionaries(st.sampled_from("xy"), VALUES))
URIS = st.lists(st.sampled_from("abcdef"), unique=True)
HASHES = st.lists(st.sampled_from([0, 2**40, 2**41, -(2**50), 2**40 + 1]))


def assert_rows_equal(library, expected_rows):
    assert dict(library.iter_rows()) == expected_rows
    for column in library.categorical_columns.values():
        assert len(set(column.codes)) == len(set(column.values)) == len(column.values)


@given(URIS, st.lists(LAYERS, max_size=4))
def test_merge_columns_takes_the_last_known_value(uris, layers):
    merged = merge_columns(Library.from_uris(uris).index, [Library(layer.items()) for layer in layers])
    expected = {uri: {name: value for layer in layers for name, value in layer.get(uri, {}).items()} for uri in uris}
    assert_rows_equal(merged, expected)


@given(URIS, LAYERS, LAYERS)
def test_replace_songs_takes_whole_rows(uris, previous, updates):
    replaced = replace_songs(Library.from_uris(uris).index, Library(previous.items()), Library(updates.items()))
    assert_rows_equal(replaced, {uri: (previous | updates).get(uri, {}) for uri in uris})


@given(HASHES, HASHES)
def test_hash_lookup_and_factorization(hashes, targets):
    indices = find_hash_indices(np.array(hashes, np.int64), np.array(targets, np.int64))
    assert indices.tolist() == [index for index, value in enumerate(hashes) if value and value in targets]
    codes = {}
    expected = [codes.setdefault(value or (index,), len(codes)) for index, value in enumerate(hashes)]
    assert factorize_hashes(np.array(hashes, np.int64)).tolist() == expected
