"""The audio features of a song. docs/analysis.md defines each one."""

from dataclasses import dataclass, field, fields

from patsd.library.embeddings import EMBEDDING_COLUMN, encode_embedding
from patsd.library.song import Row, Value

FEATURES_VERSION = 3
"""Increment whenever a feature's value changes, so that stored features are recomputed."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Features:
    """Field names are library column names. None means undefined or unknown."""

    fingerprint: str
    duration: float | None
    """Seconds."""
    energy: float

    tempo: float | None
    """Beats per minute. None if the onsets have no significant periodicity."""
    pulse: float | None
    onset_rate: float
    """Onsets per second."""
    percussiveness: float
    """Decibels."""
    busyness: float | None
    """Hertz."""

    loudness: float
    """LUFS."""
    loudness_range: float
    """LU."""

    key: str | None
    mode: str | None
    majorness: float | None
    key_clarity: float | None
    dissonance: float | None
    harmonic_change: float | None

    brightness: float
    centroid: float
    """Hertz."""
    flatness: float
    """Decibels."""
    flux: float
    irregularity: float
    mfcc: tuple[float, ...]
    """Coefficients 1 to 12. Coefficient 0 depends only on the level."""

    embedding: tuple[float, ...] | None = field(default=None, repr=False)
    """The 200 units of the model's penultimate layer. None if it was not requested or the model is unavailable."""
    predicted_tags: tuple[str, ...] = ()

    def to_row(self) -> Row:
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        row: dict[str, Value] = {"_fingerprint": (values.pop("fingerprint"),), "_features_version": FEATURES_VERSION}
        if embedding := values.pop("embedding"):
            row[EMBEDDING_COLUMN] = (encode_embedding(embedding),)
        if predicted_tags := values.pop("predicted_tags"):
            row["predicted_tags"] = predicted_tags
        values |= {f"mfcc_{number}": value for number, value in enumerate(values.pop("mfcc"), 1)}
        return {name: _to_value(value) for name, value in values.items() if value is not None} | row


def _to_value(value: str | float) -> Value:
    # Six significant digits round-trip through float32 columns and the song table.
    return (value,) if isinstance(value, str) else float(f"{value:.6g}")
