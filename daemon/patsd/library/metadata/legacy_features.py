"""Corrects audio features of version 2, which stay in use until a song is analysed again."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

LEGACY_FEATURES_VERSION = 2
"""This version estimated a tempo even for music without a beat."""
MIN_PULSE, REFERENCE_DURATION_S = 0.1, 30.0
"""The significance threshold of `audio.descriptors.rhythm`. Any `pulse` above it also has a tempo in version 3."""
_ESTIMATED_TEMPOS_BPM = np.geomspace(45, 230, 800).round(1).astype(np.float32)
"""Every value that version 2 could estimate. Any other tempo in a song table comes from a tag or an edit."""


def mask_unreliable_tempos(columns: Mapping[str, NDArray[np.float32]]) -> dict[str, NDArray[np.float32]]:
    """Return the numeric `columns`, with NaN for each version 2 tempo estimate whose pulse is insignificant."""
    if not columns.keys() >= {"tempo", "pulse", "_features_version"}:
        return dict(columns)
    durations_s = np.fmax(np.fmin(columns.get("duration", np.nan), REFERENCE_DURATION_S), 1)
    is_unreliable = columns["pulse"] < MIN_PULSE * np.sqrt(REFERENCE_DURATION_S / durations_s)
    is_unreliable &= columns["_features_version"] == LEGACY_FEATURES_VERSION
    is_unreliable[is_unreliable] = np.isin(columns["tempo"][is_unreliable], _ESTIMATED_TEMPOS_BPM)
    return {**columns, "tempo": np.where(is_unreliable, np.float32("nan"), columns["tempo"])}
