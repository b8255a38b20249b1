"""Keeps long tracks, such as continuous mixes, apart from songs."""

import numpy as np

from patsd.engine.arrays import BoolArray, IndexArray, subsample_evenly
from patsd.library import Library
from patsd.library.grouping.works import get_work_hashes

MAX_SONG_DURATION_S = 20 * 60
MAX_DURATION_RATIO = 3
SAMPLE_SIZE = 500


def exclude_long_tracks(library: Library, mask: BoolArray, reference_indices: IndexArray) -> None:
    """Clear `mask` for long tracks that are much longer than both its median song and all of `reference_indices`.

    Movements stay, so that a work plays whole.
    """
    durations_s = library.get_numeric_column("duration")
    long_indices = np.flatnonzero(durations_s > MAX_SONG_DURATION_S)
    if mask[long_indices].any():
        median_s = np.median(np.nan_to_num(durations_s[subsample_evenly(np.flatnonzero(mask), SAMPLE_SIZE)]))
        limit_s = MAX_DURATION_RATIO * np.nan_to_num(durations_s[reference_indices]).max(initial=median_s)
        mask[long_indices] &= (durations_s[long_indices] <= limit_s) | (get_work_hashes(library)[long_indices] != 0)
