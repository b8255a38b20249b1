"""Summarizes the verdicts of a context as rules, trends and a tree. Every count is a number of verdicts."""

from typing import Any, NamedTuple

import numpy as np

from patsd.engine.explanation import labels
from patsd.engine.explanation.enrichment import find_enriched_conditions, find_trends
from patsd.engine.features.feature_matrix import FeatureMatrix
from patsd.engine.models.covariance import CovarianceKernel
from patsd.engine.models.decision_tree import DecisionTree, Leaf
from patsd.engine.models.feedback import CHOSEN, MAX_EXAMPLES, REJECTED, Examples
from patsd.engine.models.gaussian_process import apply_change_point_discount
from patsd.engine.models.predicates import Conjunction, compute_coverage, get_key
from patsd.engine.models.rule_ensemble import RuleEnsemble
from patsd.library.normalization import join_phrases

CATEGORIES = {1: "preferred", -1: "rejected", 0: "indecisive"}
MIN_SUPPORT = 3
"""The number of verdicts that must agree with a rule."""


class Rule(NamedTuple):
    description: str
    """For example, "piano and at most 4 players"."""
    preferred: bool
    attributes: tuple[str, ...]
    liked: int
    rejected: int
    """The numbers of verdicts on songs that match `description`."""

    @property
    def text(self) -> str:
        return f"{'Prefers' if self.preferred else 'Avoids'}: {self.description}"


class RuleSummary(NamedTuple):
    rules: list[Rule]
    """What separates the likes from the rejections, or else either of them from the library."""
    leanings: list[str]
    """Adjectives that describe the likes, if no rule separates them from the rejections."""
    tree: dict[str, Any]
    """`rules` as a tree. A leaf is {"category", "liked", "rejected"}, a split {"test", "attribute", "yes", "no"}."""


class _Proposal(NamedTuple):
    """Conjunctions, each with whether it is preferred, and the paths of a tree that contains them."""

    rules: list[tuple[Conjunction, bool]]
    leaf_paths: list[Conjunction]


def summarize_rules(kernel: CovarianceKernel, examples: Examples) -> RuleSummary:
    """Use the latest verdicts since the last change point. Implicit likes serve only as a contrast to rejections."""
    features, verdicts = kernel.features, examples[examples.is_explicit][-MAX_EXAMPLES:]
    verdicts = apply_change_point_discount(kernel, verdicts, verdicts.song_indices)
    training = verdicts = verdicts[verdicts.sample_weight > 0.5]
    if not verdicts.is_liked.any():
        training = examples[(examples.kinds == REJECTED) | (examples.is_liked & (examples.kinds != CHOSEN))]
        training = Examples.from_verdicts(training.song_indices, training.is_liked)[-MAX_EXAMPLES:]
    names = (*features.numeric_names, *features.categorical_names)
    excluded_names = {name for name in names if not labels.is_interpretable(name)}
    has_likes = bool(verdicts.is_liked.any())
    proposal = _propose_separating_rules(features, training, excluded_names, has_likes)
    rules, trends = _build_supported_rules(features, verdicts, proposal), []
    if not (rules and has_likes):
        if conditions := list(find_enriched_conditions(kernel, training, verdicts, excluded_names)):
            path = tuple({predicate: not outcome for (predicate, outcome), _ in conditions}.items())
            proposal = _Proposal([((condition,), is_liked) for condition, is_liked in conditions], _get_partition(path))
            rules = _build_supported_rules(features, verdicts, proposal)
        trends = find_trends(features, verdicts, {name for rule in rules for name in rule.attributes})
    leaves = [_build_leaf(features, verdicts, path) for path in (proposal.leaf_paths if rules else [()])]
    return RuleSummary(rules, trends, _serialize_tree(features, leaves))


def _propose_separating_rules(
    features: FeatureMatrix, examples: Examples, excluded_names: set[str], has_likes: bool
) -> _Proposal:
    """Return the most probable rule of the ensemble, if its evidence exceeds that of the constant model."""
    tree = DecisionTree(features, examples, excluded_names=excluded_names)
    ensemble = RuleEnsemble(features, examples, tree, excluded_names)
    if ensemble.log_evidence <= ensemble.null_log_evidence:
        return _Proposal([], [])
    best = ensemble.rules[0]
    rules = [(path, best.lift > 0) for path in best.paths]
    if best.is_tree:
        return _Proposal(rules, [leaf.path for leaf in tree.leaves])
    if best.lift > 0 and not has_likes:
        rules = [(((predicate, not outcome),), False) for predicate, outcome in best.paths[0]]
    elif all(predicate.is_tag and not outcome for predicate, outcome in best.paths[0]) and has_likes:
        # De Morgan: "avoids no guitar and not funk" reads better as "prefers guitar" and "prefers funk".
        rules = [(((predicate, True),), best.lift <= 0) for predicate, _ in best.paths[0]]
    return _Proposal(rules, _get_partition(best.paths[0]))


def _get_partition(path: Conjunction) -> list[Conjunction]:
    """Return `path`, and the paths that leave it at each depth."""
    return [path, *((*path[:depth], (predicate, not outcome)) for depth, (predicate, outcome) in enumerate(path))]


def _build_leaf(features: FeatureMatrix, verdicts: Examples, path: Conjunction) -> Leaf:
    is_covered = compute_coverage(features, [path], verdicts.song_indices)[0] == 1
    return Leaf(path, *(int(np.count_nonzero(is_covered & mask)) for mask in (verdicts.is_liked, ~verdicts.is_liked)))


def _build_supported_rules(features: FeatureMatrix, verdicts: Examples, proposal: _Proposal) -> list[Rule]:
    rules = []
    for path, is_preferred in proposal.rules:
        _, liked, rejected = _build_leaf(features, verdicts, path)
        agreeing, opposing = (liked, rejected) if is_preferred else (rejected, liked)
        if agreeing >= max(MIN_SUPPORT, opposing + 1):
            # Of two conditions that differ only in threshold, the deeper one is the tighter.
            conditions = {get_key(condition): condition for condition in path}.values()
            description = join_phrases([labels.format_condition(features, *condition) for condition in conditions])
            names = dict.fromkeys(labels.get_attribute_name(features, predicate) for predicate, _ in path)
            rules.append(Rule(description, is_preferred, tuple(names), round(liked), round(rejected)))
    return sorted(rules, key=lambda rule: (-rule.liked, -rule.rejected))


def _serialize_tree(features: FeatureMatrix, leaves: list[Leaf], depth: int = 0) -> dict[str, Any]:
    path, liked, rejected = leaves[0]
    if len(leaves) == 1:
        return {"category": CATEGORIES[leaves[0].verdict], "liked": round(liked), "rejected": round(rejected)}
    predicate = path[depth][0]
    outcome = not labels.format_condition(features, predicate).startswith("not ")  # ask "calm?", never "not calm?"
    return {
        "test": labels.format_condition(features, predicate, outcome),
        "attribute": labels.get_attribute_name(features, predicate),
        "yes": _serialize_tree(features, [leaf for leaf in leaves if leaf.path[depth][1] == outcome], depth + 1),
        "no": _serialize_tree(features, [leaf for leaf in leaves if leaf.path[depth][1] != outcome], depth + 1),
    }
