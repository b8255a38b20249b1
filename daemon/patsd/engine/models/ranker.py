"""Scores songs for a context by combining the Gaussian process, the rule ensemble and the seeds."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from patsd.engine.arrays import NO_INDICES, FloatArray, IndexArray
from patsd.engine.models.covariance import CovarianceKernel
from patsd.engine.models.decision_tree import DecisionTree
from patsd.engine.models.feedback import Examples
from patsd.engine.models.gaussian_process import GaussianProcessModel, apply_change_point_discount
from patsd.engine.models.rule_ensemble import RuleEnsemble
from patsd.engine.models.seed_neighborhood import SeedNeighborhood

RULE_PRIOR_LOG_ODDS = -1.0
MAX_RULE_WEIGHT = 0.85
"""Below 1, so that the Gaussian process orders the songs that a rule covers."""
ADVENTURE_WEIGHT = 1.0
QUANTILE_SAMPLE_SIZE = 100


class AblationConfig(NamedTuple):
    """Switches that disable components in experiments."""

    use_swarm: bool = True
    """If false, candidates come from a scan of the library."""
    use_rules: bool = True
    use_gaussian_process: bool = True
    """If false, the Gaussian process is fitted on the seeds alone."""


class FittedModels(NamedTuple):
    """The part of a context's model that is independent of the seeds."""

    examples: Examples
    """After the change point discount."""
    tree: DecisionTree


class Ranker:
    """`examples` and `liked_examples` are weighted for the seeds and end with them; `fitted.examples` are not."""

    def __init__(
        self,
        kernel: CovarianceKernel,
        fitted: FittedModels,
        neighborhood: SeedNeighborhood | None,
        config: AblationConfig,
        adventure: float,
    ) -> None:
        self.kernel, self.features, self.fitted = kernel, kernel.features, fitted
        self.neighborhood, self._adventure = neighborhood, adventure
        self.seed_indices = seeds = neighborhood.seed_indices if neighborhood else NO_INDICES
        examples = fitted.examples
        if neighborhood:
            examples = apply_change_point_discount(kernel, neighborhood.examples, examples.song_indices)
            examples = examples.append_seeds(seeds)
        self.examples = examples if config.use_gaussian_process else examples[np.isin(examples.song_indices, seeds)]
        self.liked_examples = examples[examples.is_liked]
        self.gaussian_process = GaussianProcessModel(kernel, self.examples, fitted.examples.song_indices)
        self.ensemble = RuleEnsemble(self.features, examples, fitted.tree)
        # The ensemble's weight is its posterior against the better of the Gaussian process and a constant model.
        competing = self.gaussian_process.log_evidence if config.use_gaussian_process else -np.inf
        log_odds = self.ensemble.log_evidence - max(competing, self.ensemble.null_log_evidence) + RULE_PRIOR_LOG_ODDS
        self.rule_weight = config.use_rules * MAX_RULE_WEIGHT * float(expit(log_odds))

    def __call__(self, song_indices: IndexArray) -> FloatArray:
        """Return each song's score, which approximates the probability of a like."""
        covariance, similarity = self.kernel(song_indices, self.examples.song_indices)
        process = self.gaussian_process
        scores = process.predict_baseline(song_indices) + covariance @ process.dual_coefficients
        if self.rule_weight > 0.01:
            scores += self.rule_weight * (self.ensemble(song_indices) - scores)
        if self.neighborhood:
            scores += self.neighborhood.score_songs(song_indices)
        if self._adventure != 0.5 and self.examples.is_liked.any():
            familiarity = similarity[:, self.examples.is_liked].max(1)
            scores += ADVENTURE_WEIGHT * (1 - 2 * self._adventure) * (familiarity - familiarity.mean())
        return np.asarray(scores)

    def estimate_quantile(self, song_indices: IndexArray) -> float:
        """Return the mean fraction of the library that scores lower than each song."""
        return float(np.mean(self._reference_scores[:, None] < self(song_indices)))

    @cached_property
    def _reference_scores(self) -> FloatArray:
        return self(self.kernel.reference_indices[:QUANTILE_SAMPLE_SIZE])
