"""A sample mean with its standard error."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from msgspec import Struct


class Estimate(Struct, frozen=True):
    mean: float
    error: float

    @classmethod
    def from_samples(cls, samples: Iterable[float]) -> Self:
        values = np.fromiter(samples, float)
        return cls(float(values.mean()), float(values.std(ddof=1) / len(values) ** 0.5) if len(values) > 1 else 0.0)

    def __format__(self, spec: str) -> str:
        return f"{self.mean:{spec}} ± {self.error:{spec}}"
