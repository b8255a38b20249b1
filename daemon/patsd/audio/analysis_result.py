"""A worker's result for one file."""

from dataclasses import dataclass, field
from pathlib import Path

from patsd.audio.features import Features
from patsd.library.song import Row


@dataclass(frozen=True, slots=True)
class AnalysisResult:
    """Fields computed before a failure are retained: a silent file has tags and a fingerprint, for example."""

    path: Path
    tags: Row = field(default_factory=dict)
    fingerprint: str | None = None
    features: Features | None = None
    failure: str | None = None
    """A predicate whose subject is the file name, such as "is silent"."""
    is_retryable: bool = False
    """The failure is not caused by the file's content, so a retry may succeed."""
    is_internal_error: bool = False
    """The failure is caused by patsd or its installation, so it persists until a restart."""
