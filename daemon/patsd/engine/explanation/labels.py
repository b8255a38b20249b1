"""Formats attribute values and rule conditions for the listener."""

from patsd.engine.features.feature_matrix import FeatureMatrix
from patsd.engine.models.predicates import Predicate
from patsd.library.schema import SCHEMA, get_attribute

PREDICTED_TAGS = "predicted_tags"
NON_GENRE_TAGS = frozenset(
    (
        "mellow",
        "chillout",
        "sad",
        "happy",
        "party",
        "female vocals",
        "male vocals",
        "instrumental",
        "acoustic",
        "guitar",
    )
)
"""The predicted tags that say what a genre tag does not."""
UNLABELED_ATTRIBUTES = tuple(name for name, attribute in SCHEMA.items() if attribute.value_template == "{}")
"""Categorical attributes whose values are self-explanatory, such as "jazz"."""
_DECADE_WORDS = ("twenties", "thirties", "forties", "fifties", "sixties", "seventies", "eighties", "nineties")
DECADE_NAMES = dict(enumerate(_DECADE_WORDS, 192))
"""Keyed by `year // 10`."""
EXTREME_TAIL_FRACTION, MAX_TAIL_FRACTION = 0.15, 0.4
TECHNICAL_ATTRIBUTES = frozenset(
    ("key", "key_clarity", "majorness", "harmonic_change", "centroid", "flatness", "flux", "irregularity", "busyness")
)


def is_interpretable(name: str) -> bool:
    """Return False for what a listener can neither hear nor read on a cover, such as a cepstral coefficient."""
    return not name[-1:].isdigit() and name not in TECHNICAL_ATTRIBUTES


def get_adjective(name: str, is_high: bool) -> str:
    attribute = get_attribute(name)
    return (attribute.adjectives or (f"low {attribute.label}", f"high {attribute.label}"))[is_high]


def format_decade(decade: int) -> str:
    return DECADE_NAMES.get(decade, f"{decade}0s")


def format_tag(name: str, value: str, is_present: bool = True) -> str:
    attribute = get_attribute(name)
    if value.lower() in ("yes", "no"):
        return attribute.label if (value.lower() == "yes") == is_present else f"not {attribute.label}"
    text = attribute.value_template.format(value) or f"{attribute.label} {value}"
    return text if is_present else f"{attribute.negation} {text}"


def format_threshold(name: str, threshold: float, is_above: bool) -> str:
    attribute, floor = get_attribute(name), int(threshold // 1)
    if name == "year":
        return f"from {floor + 1} on" if is_above else f"up to {floor}"
    if name == "ensemble_size":
        return f"{floor + 1} or more {attribute.unit}" if is_above else f"at most {floor} {attribute.unit}"
    amount = f"{threshold:.{attribute.decimal_places}f} {attribute.unit}" if attribute.unit else f"{threshold:.3g}"
    return f"{attribute.label} {'above' if is_above else 'up to'} {amount}"


def format_value(name: str, value: float, is_high: bool) -> str:
    if name == "year":
        return f"from {value:.0f}"
    return f"a {'large' if is_high else 'small'} group" if name == "ensemble_size" else get_adjective(name, is_high)


def get_attribute_name(features: FeatureMatrix, predicate: Predicate) -> str:
    column = predicate.column
    return features.tag_encoder.decode_tag(column)[0] if predicate.is_tag else features.numeric_names[column]


def get_topic(features: FeatureMatrix, predicate: Predicate) -> str:
    """Return the deduplication key: an explanation has at most one phrase per topic."""
    name = get_attribute_name(features, predicate)
    if name in ("genre", PREDICTED_TAGS):
        return "genre"
    return f"{name} {predicate.column}" if name in UNLABELED_ATTRIBUTES and predicate.is_tag else name


def format_condition(features: FeatureMatrix, predicate: Predicate, outcome: bool = True) -> str:
    if predicate.threshold is None:
        return format_tag(*features.tag_encoder.decode_tag(predicate.column), is_present=outcome)
    name, values = features.numeric_names[predicate.column], features.numeric_columns[predicate.column]
    attribute = get_attribute(name)
    if attribute.unit or name == "year" or (is_interpretable(name) and not attribute.adjectives):
        return format_threshold(name, predicate.threshold, outcome)
    # A threshold without a unit means nothing to the listener, so it is described by its quantile.
    above, below = int((values > predicate.threshold).sum()), int((values <= predicate.threshold).sum())
    if (tail_fraction := min(above, below) / (above + below)) > MAX_TAIL_FRACTION:
        return get_adjective(name, outcome)
    text = f"{'very ' if tail_fraction < EXTREME_TAIL_FRACTION else ''}{get_adjective(name, is_high=above < below)}"
    return text if outcome == (above < below) else f"not {text}"
