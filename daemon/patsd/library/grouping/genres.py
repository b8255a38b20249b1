"""Genre families, which relate names such as `Alt. Rock`, `Hard Rock` and `Grunge`."""

import re
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from patsd.library.columns import CategoricalColumn, CategoricalColumnBuilder
from patsd.library.library import Library, memoize_by_columns
from patsd.library.metadata.tags import parse_genres
from patsd.library.normalization import fold_text

# Patterns match whole words of a folded name. The second pattern of a family holds words that also qualify other
# genres, as in `Alternative Rap` or `Chamber Pop`, so it applies only to a name that no first pattern matches.
_PATTERNS_BY_FAMILY = {
    "rock": (
        r"(?!bar)\w*rock|rockabilly|grunge|punk|\w*metal\w*|emo|shoegaze|britpop|new wave",
        "alternative|alt|indie|garage|psychedelic|progressive|hardcore|surf|gothic",
    ),
    "metal": (r"\w*metal\w*|thrash|grindcore|deathcore", "doom"),
    "pop": (r"\w*pop|schlager", "top 40|contemporary"),
    "electronic": (
        r"electro\w*|elektro\w*|techno|house|\w*trance|dubstep|edm|idm|drum (?:and|n) bass|dnb|breakbeat|trip hop",
        r"dance|club|ambient|downtempo|chill ?out|jungle|synth\w*|industrial",
    ),
    "ambient": ("ambient|new age", "drone|meditative"),
    "hip hop": ("hip ?hop|rap|grime", "trap|gangsta"),
    "soul": ("soul|r and b|rnb|rhythm and blues|motown|funk", "disco|gospel"),
    "jazz": (r"jazz|\w*bop|dixieland|big band", "swing|fusion|ragtime|cool"),
    "blues": ("blues", "boogie"),
    "classical": (
        "classical|klassik|klassiek|classique|clasica|classica|operas?|concertos?|sonatas?|symphony",
        "baroque|barock|renaissance|medieval|romantic|chamber|choral|orchestral|symphonic|early music|lieder",
    ),
    "folk": (r"folk\w*|celtic", "songwriter|acoustic|traditional"),
    "country": ("country|bluegrass|americana|honky tonk", "western"),
    "reggae": ("reggae|ska|dancehall|rocksteady", "dub"),
    "latin": ("latino?|salsa|samba|bossa|tango|cumbia|reggaeton|merengue|bachata", "flamenco"),
    "soundtrack": ("soundtracks?|ost", "score|film|musicals?"),
}
_GENERIC_WORDS = {"music", "other", "unknown", "misc", "general", "genre", "various"}
# The minimum prefix length keeps `trap` apart from `rap`.
_CLOSED_COMPOUND = re.compile(r"(?<=\w{3})(?=(?:rock|pop|metal|punk|jazz|folk|blues|funk|soul|rap|hop|trance)\b)")
_ABBREVIATED_AND = re.compile(r"(?<=\w) n (?=\w)|(?<=\b[rd])n(?=b\b)|(?<=\brock)n ?(?=roll)|(?<=\bdrum)n ?(?=bass)")


def find_genre_families(name: str) -> list[str]:
    """Return the families of genre `name`. The family of an unlisted genre is its last word."""
    folded_name = fold_text(name)
    for level in (0, 1):
        patterns = _PATTERNS_BY_FAMILY.items()
        if families := [family for family, pair in patterns if re.search(rf"\b(?:{pair[level]})\b", folded_name)]:
            return families
    return [word for word in folded_name.split() if word not in _GENERIC_WORDS][-1:]


@memoize_by_columns("genre")
def get_family_column(library: Library) -> CategoricalColumn:
    """Return the distinct families of each song's genres."""
    genres, builder = library.get_categorical_column("genre"), CategoricalColumnBuilder("genre")
    for code, name in enumerate(genres.values):
        builder.add_row(code, find_genre_families(name))
    families = builder.build_column(len(genres.values)).take_rows(genres.codes)
    rows, stride = genres.get_row_indices()[families.get_row_indices()].astype(np.int64), len(families.values) + 1
    rows, codes = np.divmod(np.unique(rows * stride + families.codes), stride)
    indptr = np.searchsorted(rows, np.arange(len(library) + 1)).astype(np.int32)
    return CategoricalColumn(indptr, codes.astype(np.int32), families.values)


def match_genre_name(library: Library, name: str) -> NDArray[np.bool_]:
    """Return a mask of the songs in genre `name` or one of its subgenres."""
    key = "".join(_split_words(name))
    return library.get_categorical_column("genre").match_values(lambda genre: key in _list_parent_keys(genre))


def match_genre(library: Library, text: str) -> NDArray[np.bool_]:
    """Like `match_genre_name`, but `text` may also be a whole tag: `Rock/Pop` requires both, and `(17)` is rock."""
    masks = [match_genre_name(library, name) for name in parse_genres(text)]
    tag_mask = np.all(masks, axis=0) if masks else ~library.get_categorical_column("genre").get_known_mask()
    return np.asarray(match_genre_name(library, text) | tag_mask)


def _split_words(genre: str) -> list[str]:
    """Return folded words that are equal for `Synthpop` and `Synth-Pop`, or for `R&B` and `RnB`."""
    return _CLOSED_COMPOUND.sub(" ", _ABBREVIATED_AND.sub(" and ", fold_text(genre))).split()


@lru_cache(16384)
def _list_parent_keys(genre: str) -> frozenset[str]:
    """Return, without spaces, each suffix of `genre` and its most specific family: `Thrash` is metal, not rock."""
    words, families = _split_words(genre), find_genre_families(genre)[-1:]
    return frozenset(
        [*("".join(words[start:]) for start in range(len(words))), *(name.replace(" ", "") for name in families)]
    )
