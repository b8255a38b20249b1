"""Scaling, tag encoding, sparse operations and the Gram matrix cache."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from patsd.engine.features import scaling, sparse_ops
from patsd.engine.features.tag_encoder import TagEncoder
from patsd.library import Library

SETTINGS = settings(max_examples=40, deadline=None, derandomize=True)
ROWS = st.lists(st.integers(0, 29), max_size=12).map(lambda rows: np.array(rows, np.intp))


def test_quantize_rounds_saturates_and_maps_nan_to_zero():
    z_scores = np.array([-100, -1, 0.02, np.nan, 100])
    assert scaling.quantize(z_scores).tolist() == [-127, -32, 1, 0, 127]
    assert scaling.quantize(z_scores, levels_per_std=16).tolist() == [-127, -16, 0, 0, 127]


@SETTINGS
@given(values=st.lists(st.floats(-(2.0**100), 2.0**100, width=32), min_size=2, max_size=200, unique=True))
def test_robust_z_scores_are_monotonic_and_bounded(values):
    z_scores = scaling.standardize_robustly(np.array([*sorted(values), np.nan], np.float32))
    assert np.isnan(z_scores[-1])
    assert (np.diff(z_scores[:-1]) >= -1e-9).all()
    assert -scaling.MAX_Z_SCORE <= z_scores[0] < 0 < z_scores[-2] <= scaling.MAX_Z_SCORE


@SETTINGS
@given(genre_sets=st.lists(st.sets(st.sampled_from("abcde"), max_size=3), max_size=10))
def test_tag_matrix_holds_exactly_the_discriminating_values(genre_sets):
    rows = [{"genre": tuple(sorted(genres))} if genres else {} for genres in genre_sets]
    encoder = TagEncoder(Library((str(index), row) for index, row in enumerate(rows)))
    expected = {("genre", value): [value in genres for genres in genre_sets] for value in "abcde"}
    expected = {tag: mask for tag, mask in expected.items() if 1 < sum(mask) < len(mask)}
    columns = (encoder.matrix.toarray().T > 0).tolist()
    assert {encoder.decode_tag(index): mask for index, mask in enumerate(columns)} == expected
    assert [encoder.get_song_mask(index).tolist() for index in range(len(columns))] == columns
    assert (encoder.matrix.power(2).sum(1) <= len(encoder.names) + 1e-6).all()


@SETTINGS
@given(rows=ROWS, other_rows=ROWS)
def test_sparse_operations_match_dense_arithmetic(rows, other_rows):
    matrix = sparse.random_array((30, 20), density=0.1, format="csr", dtype=np.float32, rng=0)
    dense, out = matrix.toarray(), np.ones((len(rows), len(other_rows)), np.float32)
    sparse_ops.add_dot_products(matrix, scales := np.arange(20, dtype=np.float32) % 3, rows, other_rows, out)
    np.testing.assert_allclose(out, 1 + (dense[rows] * scales) @ (dense[other_rows] * scales).T, rtol=1e-5)
    assert (sparse_ops.get_transposed_block(matrix, rows, np.array([7, 2])) == dense[rows][:, [7, 2]].T).all()


@SETTINGS
@given(calls=st.lists(st.tuples(ROWS, ROWS), max_size=4))
def test_gram_matrix_is_independent_of_previous_calls(curator, calls):
    kernel = curator.get_ranker("any").kernel
    for indices, cached_indices in calls:
        expected = kernel(indices, indices).covariance
        np.testing.assert_allclose(kernel.compute_gram_matrix(indices, cached_indices), expected, atol=1e-5)
