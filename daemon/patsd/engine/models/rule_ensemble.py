"""Bayesian model averaging over the decision tree and all rules of one or two conditions.

A single tree on few examples has high variance. Each rule splits the library into the songs that it covers and the
rest, with a beta-binomial likelihood on each side, and is weighted by its posterior probability.
"""

from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, gammaln

from patsd.engine.arrays import NO_INDICES, FloatArray, IndexArray, get_top_indices
from patsd.engine.features.feature_matrix import FeatureMatrix
from patsd.engine.models.decision_tree import DecisionTree
from patsd.engine.models.feedback import Examples
from patsd.engine.models.predicates import Conjunction, SplitCandidates, compute_coverage

PREFERRED_PRIOR, REJECTED_PRIOR = (8.0, 1.0), (1.0, 6.0)
"""Beta priors of the two sides of a rule, as pseudo-counts of (likes, rejections)."""
ABSENT_TAG_ODDS = 0.3
"""Prior odds of a condition on a tag's absence, relative to its presence."""
NEGATIVE_PAIR_ODDS = 0.2
"""Prior odds that two conditions describe the rejected songs, relative to the preferred ones."""
BEAM_WIDTH = 20
MAX_RULES = 50
MAX_LOG_WEIGHT_GAP = 10.0
TABLE_STEPS_PER_VERDICT = 8
"""Resolution of the log-gamma lookup tables, to which weighted counts are rounded."""


class WeightedRule(NamedTuple):
    """A disjunction of `paths`, with the probability of a like inside and outside it."""

    paths: tuple[Conjunction, ...]
    inside_probability: float
    outside_probability: float
    posterior: float
    is_tree: bool

    @property
    def lift(self) -> float:
        return self.inside_probability - self.outside_probability


class _Hypothesis(NamedTuple):
    log_weight: float
    condition_indices: tuple[int, ...]  # empty for the tree
    counts: FloatArray  # (2,), the weights of the covered likes and rejections
    is_negative: bool


class RuleEnsemble:
    """`rules` are in descending order of posterior. `log_evidence` is the log marginal likelihood of the labels."""

    def __init__(
        self, features: FeatureMatrix, examples: Examples, tree: DecisionTree, excluded_names: Collection[str] = ()
    ) -> None:
        self._features, self.log_evidence = features, -np.inf
        self._counts = np.array([examples.is_liked, ~examples.is_liked]) * examples.sample_weight  # (2, n_examples)
        self._totals = self._counts.sum(1)
        self.null_log_evidence = float(betaln(1 + self._totals[0], 2 + self._totals[1]) - betaln(1, 2))
        """Of a model with one probability for all songs."""
        self.rules: list[WeightedRule] = []
        if self._totals.min() > 0 and len(splits := SplitCandidates(features, examples.song_indices, excluded_names)):
            grid = np.arange(self._totals.sum() * TABLE_STEPS_PER_VERDICT + 2) / TABLE_STEPS_PER_VERDICT
            offsets = {*PREFERRED_PRIOR, *REJECTED_PRIOR, sum(PREFERRED_PRIOR), sum(REJECTED_PRIOR)}
            self._log_gamma = {offset: gammaln(offset + grid).astype(np.float32) for offset in offsets}
            self._fit_rules(splits, examples, tree)

    def __call__(self, song_indices: IndexArray) -> FloatArray:
        """Return the posterior probability of a like for each song."""
        intercept = sum(rule.posterior * rule.outside_probability for rule in self.rules)
        paths, lifts = self.get_path_lifts()
        return np.asarray(intercept + lifts @ compute_coverage(self._features, paths, song_indices))

    def get_path_lifts(self) -> tuple[list[Conjunction], FloatArray]:
        """Return every conjunction, and what it adds to the probability of a song that satisfies it."""
        lifts = [rule.posterior * rule.lift for rule in self.rules for _ in rule.paths]
        return [path for rule in self.rules for path in rule.paths], np.array(lifts, np.float32)

    def _fit_rules(self, splits: SplitCandidates, examples: Examples, tree: DecisionTree) -> None:
        hypotheses, evidence = [], []
        for log_weights, counts, beam, is_negative in self._score_families(splits):
            evidence.append(_log_sum_exp(log_weights))
            top = get_top_indices(log_weights.ravel(), MAX_RULES)
            for index in top[log_weights.flat[top] > max(evidence) - MAX_LOG_WEIGHT_GAP].tolist():
                row, column = divmod(index, log_weights.shape[1])
                indices, log_weight = (*beam[row : row + 1].tolist(), column), float(log_weights[row, column])
                hypotheses.append(_Hypothesis(log_weight, indices, counts[:, row, column], is_negative))
        tree_paths = tuple(leaf.path for leaf in tree.leaves if leaf.liked_weight > leaf.rejected_weight)
        if len(tree.leaves) > 3 and tree_paths:  # a smaller tree equals one of the short rules
            counts = self._counts @ compute_coverage(self._features, tree_paths, examples.song_indices).sum(0)
            evidence.append(tree.log_prior + float(self._compute_log_likelihood(counts, is_negative=False)))
            hypotheses.append(_Hypothesis(evidence[-1], (), counts, is_negative=False))
        self.log_evidence = _log_sum_exp(np.array(evidence)) - float(np.log(2 + NEGATIVE_PAIR_ODDS))
        hypotheses = sorted(hypotheses, key=lambda hypothesis: -hypothesis.log_weight)[:MAX_RULES]
        log_total = _log_sum_exp(np.array([hypothesis.log_weight for hypothesis in hypotheses]))
        get_condition = cache(lambda index: (splits.get_predicate(index % len(splits)), index >= len(splits)))
        for log_weight, indices, counts, is_negative in hypotheses:
            path, posterior = tuple(map(get_condition, indices)), float(np.exp(log_weight - log_total))
            inside, outside = map(
                _compute_beta_mean, _get_priors(is_negative), (counts, self._totals - counts), strict=True
            )
            self.rules.append(WeightedRule((path,) if path else tree_paths, inside, outside, posterior, not path))

    def _score_families(self, splits: SplitCandidates) -> Iterator[tuple[FloatArray, FloatArray, IndexArray, bool]]:
        """Yield (log_weights, counts, beam, is_negative) for single conditions, positive pairs and negative pairs.

        `beam` holds the first conditions. Shapes are (n_beam, n_conditions) and (2, n_beam, n_conditions).
        """
        table = np.concatenate([1 - splits.outcomes, splits.outcomes])
        odds = np.where(splits.is_tag, [[ABSENT_TAG_ODDS], [1.0]], 0.5)
        log_priors = np.log(splits.priors * odds).ravel().astype(np.float32)
        singles = self._counts @ table.T
        yield (log_priors + self._compute_log_likelihood(singles, False))[None], singles[:, None], NO_INDICES, False
        for is_negative in (False, True):
            heuristic = log_priors + self._compute_log_likelihood(singles, is_negative) / 2 + singles[int(is_negative)]
            beam = get_top_indices(heuristic, BEAM_WIDTH)
            counts = (self._counts[:, None] * table[beam]) @ table.T
            log_weights = self._compute_log_likelihood(counts, is_negative) + log_priors[beam][:, None] + log_priors
            # Each unordered pair appears once, with the prior of both orders.
            log_weights += np.log(2 * (NEGATIVE_PAIR_ODDS if is_negative else 1))
            log_weights[:, beam] += np.where(np.tri(len(beam), dtype=bool), -np.inf, 0)
            yield log_weights, counts, beam, is_negative

    def _compute_log_likelihood(self, counts: FloatArray, is_negative: bool) -> FloatArray:
        """Return the beta-binomial log likelihood, shape (...), of rules that cover `counts`, shape (2, ...)."""
        inside = (counts * TABLE_STEPS_PER_VERDICT + 0.5).astype(np.intp)
        totals = (self._totals * TABLE_STEPS_PER_VERDICT + 0.5).astype(np.intp)
        sides = (inside[0], inside[1]), (totals[0] - inside[0], totals[1] - inside[1])
        result = np.zeros(counts.shape[1:], np.float32)
        for (a, b), (liked, rejected) in zip(_get_priors(is_negative), sides, strict=True):
            result += self._log_gamma[a].take(liked, mode="clip") + self._log_gamma[b].take(rejected, mode="clip")
            result -= self._log_gamma[a + b].take(liked + rejected, mode="clip") + float(betaln(a, b))
        return result


def _get_priors(is_negative: bool) -> tuple[tuple[float, float], tuple[float, float]]:
    """Return the beta priors inside and outside a rule."""
    return (REJECTED_PRIOR, PREFERRED_PRIOR) if is_negative else (PREFERRED_PRIOR, REJECTED_PRIOR)


def _compute_beta_mean(prior: tuple[float, float], counts: FloatArray) -> float:
    return float((prior[0] + counts[0]) / (sum(prior) + counts[0] + counts[1]))


def _log_sum_exp(values: FloatArray) -> float:
    return float(values.max() + np.log(np.exp(values - values.max()).sum()))
