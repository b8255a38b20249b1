"""The per-value cache between snapshots."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from patsd.library.prefix_cache import memoize_prefix


@given(st.lists(st.lists(st.sampled_from(["", "a", "bb"]), max_size=5)))
def test_results_equal_those_of_the_plain_function(inputs):
    get_lengths = memoize_prefix(lambda values: np.array([*map(len, values)], np.int32))
    assert [get_lengths(values).tolist() for values in inputs] == [[*map(len, values)] for values in inputs]
