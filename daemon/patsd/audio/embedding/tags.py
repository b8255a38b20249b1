"""Selects a song's `predicted_tags` from the probabilities of the model's Last.fm labels."""

from collections.abc import Mapping

# Decades (with `oldies`) and opinions (`beautiful`, `catchy`, `sexy`) are omitted: the model can only guess them.
_STYLES = (
    *("rock", "alternative rock", "classic rock", "hard rock", "indie rock", "progressive rock", "punk", "metal"),
    *("heavy metal", "pop", "indie pop", "indie", "alternative", "electronic", "electro", "dance", "house", "ambient"),
    *("experimental", "jazz", "blues", "soul", "funk", "hip-hop", "folk", "country", "acoustic", "guitar"),
    "instrumental",
)
_MOODS = ("mellow", "chillout", "easy listening", "sad", "happy", "party")
_TAGS_BY_LABEL = {name: name for name in (*_STYLES, *_MOODS)} | {
    "electronica": "electronic",
    "chill": "chillout",
    "rnb": "R&B",
    "female vocalists": "female vocals",
    "female vocalist": "female vocals",
    "male vocalists": "male vocals",
}
PREDICTED_TAGS = tuple(dict.fromkeys(_TAGS_BY_LABEL.values()))

MIN_LIFT = 4.0
"""A label is selected at this multiple of its prior, limited to the range from MIN_THRESHOLD to MAX_THRESHOLD."""
MIN_THRESHOLD, MAX_THRESHOLD = 0.1, 0.2
_RARE_TAGS = frozenset((*_MOODS, "male vocals"))
"""Few training songs have these labels, so their probabilities stay below MIN_THRESHOLD, which does not apply."""
MAX_TAG_COUNT = 5


def select_tags(probabilities: Mapping[str, float], priors: Mapping[str, float]) -> tuple[str, ...]:
    """Return the most probable tags first. Both arguments are keyed by lower-case label."""
    tags = []
    for label in sorted(_TAGS_BY_LABEL, key=probabilities.__getitem__, reverse=True):
        tag, threshold = _TAGS_BY_LABEL[label], min(MIN_LIFT * priors[label], MAX_THRESHOLD)
        if probabilities[label] >= (threshold if tag in _RARE_TAGS else max(threshold, MIN_THRESHOLD)):
            tags.append(tag)
    return tuple(dict.fromkeys(tags))[:MAX_TAG_COUNT]
