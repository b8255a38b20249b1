"""Decomposes a song's score into additive terms, and describes the largest."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from patsd.engine.arrays import IndexArray
from patsd.engine.explanation import labels
from patsd.engine.features.scaling import LEVELS_PER_STD
from patsd.engine.models.covariance import LINEAR_WEIGHT, SAME_ARTIST_WEIGHT
from patsd.engine.models.feedback import HEARD, KEPT, LIKED, RATED, REJECTED, SKIPPED
from patsd.engine.models.predicates import Condition, ConditionKey, Predicate, compute_coverage, get_key
from patsd.engine.models.ranker import Ranker
from patsd.engine.selection.exploration import find_failure_run
from patsd.library.grouping.genres import get_family_column
from patsd.library.normalization import join_phrases

MAX_REASONS = 2
MIN_CONTRIBUTION, MIN_RELATIVE_CONTRIBUTION = 0.004, 0.1
"""In probability, and as a fraction of the largest contribution."""
CLOSE_QUANTILE, REFERENCE_SAMPLE_SIZE = 0.9, 200
"""A song is "close to" an example if their similarity is above this quantile of a sample of the library."""
MIN_CLOSE_PROXIMITY, MAX_DISTANT_PROXIMITY = 0.5, 0.1
MIN_NOTABLE_LEVEL = LEVELS_PER_STD / 2
"""The distance from the mean at which an adjective, such as "fast", applies."""
COUNT_WORDS = {2: "two", 3: "three", 4: "four", 5: "five"}
PHRASES_BY_KIND = {
    LIKED: "you liked{}",
    REJECTED: "you rejected{}",
    KEPT: "you kept{} in a playlist",
    SKIPPED: "you skipped{}",
    HEARD: "you played{}",
    RATED: "you had{} in a playlist that you rated good",
}
"""What the user did. The placeholder takes the object of the verb."""

type Term = tuple[float, str, str]
"""(contribution to the score, topic, phrase)"""


def explain_score(ranker: Ranker, song_index: int, is_seed_chosen: bool) -> list[str]:
    """Describe the largest positive terms or, for a low score, the largest negative ones.

    `is_seed_chosen` is whether the user picked the first seed.
    """
    indices = np.array([song_index])
    if song_index in ranker.seed_indices:
        return [f"{_describe_seed(ranker, song_index, is_seed_chosen)} it"]
    process_terms = (*_attribute_linear_term(ranker, song_index), *_attribute_examples(ranker, song_index))
    terms = [((1 - ranker.rule_weight) * value, topic, phrase) for value, topic, phrase in process_terms]
    terms += _attribute_rules(ranker, indices)
    if "classical" in get_family_column(ranker.features.library).get_values(song_index):
        terms = [term for term in terms if term[1] != "year"]  # the year of the recording, not of the music
    failure_count = len(find_failure_run(ranker))
    reasons = [f"searching widely, since the last {failure_count} songs did not fit"] if failure_count else []
    objections = []
    if ranker.neighborhood:
        proximities = ranker.neighborhood.compute_proximities(indices)[0]
        seed = int(ranker.seed_indices[proximities.argmax()])
        phrase = f"{ranker.features.library.get_song(seed).title}, which {_describe_seed(ranker, seed, is_seed_chosen)}"
        if proximities.max() >= MIN_CLOSE_PROXIMITY:
            reasons.append(f"close to {phrase}")
            terms = [term for term in terms if term[1] != "similarity" or term[0] < 0]
        elif proximities.max() <= MAX_DISTANT_PROXIMITY:
            objections.append(f"unlike {phrase}")
    # A score is low if it is below the baseline, or below what the ensemble adds for a covered song.
    threshold = max(float(ranker.gaussian_process.predict_baseline(indices)[0]), ranker.rule_weight / 2)
    if ranker(indices)[0] < threshold and (objections := objections or _select_top_phrases(terms, sign=-1)):
        return [*reasons[:1], f"against it: {join_phrases(objections[:MAX_REASONS])}"]
    phrases = _select_top_phrases(terms, sign=1)
    # What a song is not, as in "not sparse", says little about why it plays.
    reasons += [phrase for phrase in phrases if not phrase.startswith("not ")]
    return (reasons or phrases)[:MAX_REASONS]


def _describe_seed(ranker: Ranker, seed_index: int, is_seed_chosen: bool) -> str:
    return "you started from" if is_seed_chosen and seed_index == ranker.seed_indices[0] else "the radio is following"


def _select_top_phrases(terms: list[Term], sign: int) -> list[str]:
    terms = sorted(((sign * value, topic, phrase) for value, topic, phrase in terms), reverse=True)
    phrase_by_topic: dict[str, str] = {}
    for value, topic, phrase in terms:
        if value >= max(MIN_CONTRIBUTION, MIN_RELATIVE_CONTRIBUTION * terms[0][0]):
            phrase_by_topic.setdefault(topic, phrase)
    return list(phrase_by_topic.values())


def _attribute_rules(ranker: Ranker, indices: IndexArray) -> Iterator[Term]:
    """Divide each conjunction's lift among its conditions if it holds, and its negative among those that fail."""
    features, (paths, lifts) = ranker.features, ranker.ensemble.get_path_lifts()
    unique = list({condition: None for path in paths for condition in path})
    truth = dict(zip(unique, compute_coverage(features, [(c,) for c in unique], indices)[:, 0].tolist(), strict=True))
    contributions: dict[ConditionKey, float] = defaultdict(float)
    conditions: dict[ConditionKey, Condition] = {}
    for path, lift in zip(paths, (ranker.rule_weight * lifts).tolist(), strict=True):
        failed = [(predicate, not outcome) for predicate, outcome in path if truth[predicate, outcome] == 0]
        if failed or all(truth[condition] == 1 for condition in path):
            for condition in failed or path:
                contributions[key := get_key(condition)] += -lift / len(failed) if failed else lift / len(path)
                conditions.setdefault(key, condition)  # the threshold of the most probable rule is reported
    for key, (predicate, outcome) in conditions.items():
        if labels.is_interpretable(labels.get_attribute_name(features, predicate)):
            phrase = labels.format_condition(features, predicate, outcome)
            yield contributions[key], labels.get_topic(features, predicate), phrase


def _attribute_linear_term(ranker: Ranker, song_index: int) -> Iterator[Term]:
    features, scales = ranker.features, ranker.kernel.song_vectors.scales
    numeric_slopes, tag_slopes = ranker.gaussian_process.compute_linear_coefficients()
    levels = features.quantized_values[song_index]
    is_notable = features.known_mask[song_index] & (np.abs(levels) >= MIN_NOTABLE_LEVEL)
    contributions = levels * scales.numeric * numeric_slopes
    for column, name in enumerate(features.numeric_names):
        if is_notable[column] and labels.is_interpretable(name):
            value = float(features.numeric_columns[column][song_index])
            yield float(contributions[column]), name, labels.format_value(name, value, bool(levels[column] > 0))
    tags = (row := features.tag_matrix[[song_index]]).indices
    contributions = (row.data * scales.tags[tags] - scales.tag_mean[tags]) * tag_slopes[tags]
    for predicate, value in zip(map(Predicate, tags.tolist()), contributions.tolist(), strict=True):
        if labels.is_interpretable(labels.get_attribute_name(features, predicate)):
            yield value, labels.get_topic(features, predicate), labels.format_condition(features, predicate)


def _attribute_examples(ranker: Ranker, song_index: int) -> Iterator[Term]:
    """Attribute the nonlinear kernel terms to the examples that are similar, by the same artist, or the song itself."""
    kernel, examples, duals = ranker.kernel, ranker.examples, ranker.gaussian_process.dual_coefficients
    indices, artists = examples.song_indices, ranker.features.artist_indices
    covariance, similarity = kernel(np.append(song_index, kernel.reference_indices[:REFERENCE_SAMPLE_SIZE]), indices)
    is_self = indices == song_index
    is_same_artist = (artists[indices] == artists[song_index]) & ~is_self
    is_close = (similarity[0] > np.quantile(similarity[1:], CLOSE_QUANTILE, axis=0)) & ~is_self
    linear = LINEAR_WEIGHT * kernel.song_vectors.compute_dot_products(np.array([song_index]), indices)[0]
    values = (covariance[0] - linear - SAME_ARTIST_WEIGHT * is_same_artist) * duals
    for kind, template in PHRASES_BY_KIND.items():
        # An example's dual coefficient can oppose its label, and "close to a song you liked" is never an objection.
        is_used = (examples.kinds == kind) & ((duals > 0) == examples.is_liked)
        if (mask := is_used & is_close).any():
            phrase = _describe_songs(ranker, indices[mask], template.format(""))
            yield float(values[mask].sum()), "similarity", f"close to {phrase}"
        if (mask := is_used & is_same_artist).any():
            phrase = _describe_songs(ranker, indices[mask], template.format(""))
            yield float(SAME_ARTIST_WEIGHT * duals[mask].sum()), "artist", f"by the same artist as {phrase}"
        if (mask := is_used & is_self).any():
            yield float((covariance[0] * duals)[mask].sum()), "self", template.format(" it")


def _describe_songs(ranker: Ranker, song_indices: IndexArray, clause: str) -> str:
    if len(song_indices) == 1:
        return f"{ranker.features.library.get_song(int(song_indices[0])).title}, which {clause}"
    return f"{COUNT_WORDS.get(len(song_indices), len(song_indices))} songs {clause}"
