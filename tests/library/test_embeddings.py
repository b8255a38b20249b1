import numpy as np
import pytest

from pats_protocol.errors import BadArgument
from patsd.library import Library
from patsd.library.embeddings import EMBEDDING_SIZE, QUANTIZATION_STEP, encode_embedding
from patsd.library.formats.csv_writer import write_table
from patsd.library.merge import merge_columns


def build_library(vectors):
    """`vectors` maps each URI to an embedding or None."""
    return Library(
        (uri, {"title": (uri,)} if vector is None else {"_embedding": (encode_embedding(vector),)})
        for uri, vector in vectors.items()
    )


def draw_vectors(rng, uris):
    return {uri: rng.uniform(-5, 5, EMBEDDING_SIZE) if rng.random() < 0.7 else None for uri in uris}


def assert_embeddings_equal(library, vectors):
    matrix, known_mask = library.get_embeddings()
    expected = [vectors.get(uri) for uri in library.uris]
    assert matrix.dtype == np.int8 and not matrix.flags.writeable and not known_mask.flags.writeable
    assert known_mask.tolist() == [vector is not None for vector in expected]
    expected_matrix = [np.zeros(EMBEDDING_SIZE) if vector is None else vector for vector in expected]
    np.testing.assert_allclose(matrix * QUANTIZATION_STEP, expected_matrix, atol=QUANTIZATION_STEP / 2)


def test_library_without_embeddings_has_a_zero_matrix():
    assert_embeddings_equal(build_library({"a": None, "b": None}), {})


def test_outliers_saturate():
    matrix, _ = build_library({"a": np.resize([99.0, -99.0], EMBEDDING_SIZE)}).get_embeddings()
    assert matrix[0, :2].tolist() == [127, -127]


def test_rows_and_song_table_round_trip(tmp_path):
    vectors = draw_vectors(np.random.default_rng(0), map(str, range(600)))
    library = build_library(vectors)
    write_table(tmp_path / "songs.csv", library)
    assert_embeddings_equal(Library.from_csv(tmp_path / "songs.csv"), vectors)
    assert_embeddings_equal(Library(library.iter_rows()), vectors)


@pytest.mark.parametrize("seed", range(10))
def test_merge_takes_the_last_known_embedding(seed):
    rng, uris = np.random.default_rng(seed), list("abcdefghij")
    layers = [draw_vectors(rng, rng.permutation(uris)[:7].tolist()) for _ in range(1 + seed % 3)]
    merged = merge_columns(Library.from_uris(uris[1:]).index, [build_library(layer) for layer in layers])
    expected = {uri: vector for layer in layers for uri, vector in layer.items() if vector is not None}
    assert_embeddings_equal(merged, expected)


def test_merge_shares_an_unchanged_matrix():
    library = build_library({"a": np.ones(EMBEDDING_SIZE), "b": None})
    merged = merge_columns(library.index, [library, Library([("a", {"year": 1999.0})])])
    assert merged.get_embeddings().matrix is library.get_embeddings().matrix


VALID_TEXT = encode_embedding(np.ones(EMBEDDING_SIZE))


@pytest.mark.parametrize("text", ["0.5", "é", VALID_TEXT[:-4], VALID_TEXT[3:], "m2:" + VALID_TEXT[3:]])
def test_invalid_text_is_rejected_in_a_table_and_unknown_in_a_row(tmp_path, text):
    (tmp_path / "songs.csv").write_text(f"uri,_embedding\na,{VALID_TEXT}\nb,{text}\n")
    with pytest.raises(BadArgument, match=r"row 3, column `_embedding`: .* is not an embedding"):
        Library.from_csv(tmp_path / "songs.csv")
    assert_embeddings_equal(Library([("b", {"_embedding": (text,)})]), {})
