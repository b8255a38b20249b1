"""Describes how the liked or the rejected songs differ from the library, which needs verdicts of only one kind."""

from collections.abc import Collection, Iterator

import numpy as np
from scipy.special import rel_entr

from patsd.engine.explanation import labels
from patsd.engine.features.feature_matrix import FeatureMatrix
from patsd.engine.features.scaling import LEVELS_PER_STD
from patsd.engine.models.covariance import CovarianceKernel
from patsd.engine.models.feedback import Examples
from patsd.engine.models.predicates import Condition, SplitCandidates

MAX_CONDITIONS = 3
"""For the likes, and for the rejections."""
GENRE_PRIOR_FACTOR = 10
MIN_LOG_ODDS = 1.0
MIN_PRECISION = 0.8
"""Of the examples that satisfy a condition, the fraction with the label that it describes."""
MIN_COUNT = 3
MIN_TAG_RECALL, MIN_THRESHOLD_RECALL = 0.25, 0.85
THRESHOLD_EVIDENCE_FACTOR = 0.6
"""Below 1, so that a tag is named before a threshold that describes the songs about as well."""
MAX_TRENDS = 2
MIN_TREND_STD, MIN_TREND_Z_SCORE = 0.5, 2.5


def find_enriched_conditions(
    kernel: CovarianceKernel, examples: Examples, verdicts: Examples, excluded_names: Collection[str]
) -> Iterator[tuple[Condition, bool]]:
    """Yield conditions, each with whether it describes likes. They cover the `verdicts` among `examples` greedily."""
    splits = SplitCandidates(kernel.features, examples.song_indices, excluded_names)
    if not len(splits) or not len(verdicts):
        return
    # Rows are the predicates, then their negations. A missing value satisfies neither.
    table, is_tag = np.concatenate([splits.outcomes == 1, splits.outcomes == 0]), np.tile(splits.is_tag, 2)
    fractions = np.clip(splits.estimate_library_fractions(kernel.reference_indices), 1e-4, 1 - 1e-4)
    fractions, log_priors = np.append(fractions, 1 - fractions), np.tile(np.log(splits.priors), 2)
    is_usable = ~is_tag | (np.arange(len(table)) < len(splits))
    is_genre = [
        p.is_tag and kernel.features.is_genre_tag[p.column] for p in map(splits.get_predicate, range(len(splits)))
    ]
    log_priors += np.log(GENRE_PRIOR_FACTOR) * np.tile(is_genre, 2)
    evidence_factors = np.where(is_tag, 1, THRESHOLD_EVIDENCE_FACTOR)
    for is_liked in (True, False):
        has_label = examples.is_liked == is_liked
        matches = table[:, has_label & np.isin(examples.song_indices, verdicts.song_indices)]
        is_precise = table[:, has_label].sum(1) >= MIN_PRECISION * table.sum(1)
        min_counts = np.maximum(np.where(is_tag, MIN_TAG_RECALL, MIN_THRESHOLD_RECALL) * matches.shape[1], MIN_COUNT)
        # Grow a disjunction, and keep its prefix with the highest odds: two tastes may be significant only together.
        rows: list[int] = []
        best_rows, best_log_odds = [], MIN_LOG_ODDS
        while matches.shape[1] and len(rows) < MAX_CONDITIONS:
            is_covered = matches[rows].any(0)
            counts, expected = matches[:, ~is_covered].sum(1), np.minimum(fractions + fractions[rows].sum(), 1 - 1e-4)
            recall = (counts + is_covered.sum()) / len(is_covered)
            evidence = len(is_covered) * (rel_entr(recall, expected) + rel_entr(1 - recall, 1 - expected))
            log_odds = evidence_factors * evidence + log_priors + log_priors[rows].sum()
            is_enriched = (counts >= min_counts) & (counts > fractions * len(is_covered))
            if not (options := np.flatnonzero(is_usable & is_precise & is_enriched)).size:
                break
            rows.append(row := int(options[log_odds[options].argmax()]))
            if log_odds[row] > best_log_odds:
                best_rows, best_log_odds = list(rows), log_odds[row]
        for row in best_rows:
            yield (splits.get_predicate(row % len(splits)), row < len(splits)), is_liked


def find_trends(features: FeatureMatrix, verdicts: Examples, excluded_names: Collection[str]) -> list[str]:
    """Return adjectives for the features in which the likes differ most from both the library and the rejections."""
    trends = []
    for column, name in enumerate(features.numeric_names):
        if labels.is_interpretable(name) and name not in excluded_names:
            known = verdicts[features.known_mask[verdicts.song_indices, column]]
            z_scores = features.quantized_values[known.song_indices, column] / LEVELS_PER_STD
            liked, rejected = z_scores[known.is_liked], z_scores[~known.is_liked]
            if len(liked) >= MIN_COUNT and (size := abs(mean := liked.mean())) >= MIN_TREND_STD:
                margin = np.sign(mean) * (mean - rejected.mean()) if len(rejected) else size
                if size * len(liked) ** 0.5 >= MIN_TREND_Z_SCORE and margin >= MIN_TREND_STD / 2:
                    trends.append((size + margin, labels.get_adjective(name, bool(mean > 0))))
    return [adjective for _, adjective in sorted(trends, reverse=True)[:MAX_TRENDS]]
