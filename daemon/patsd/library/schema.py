"""The attribute schema. Tag parsing, the song table, search, explanations and speech are driven by this table."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto

MIN_TEMPO_BPM, MAX_TEMPO_BPM = 20, 500


class Kind(Enum):
    NUMERIC = auto()
    TEXT = auto()
    """One string, which is never split at `;`."""
    CATEGORICAL = auto()
    """A set of strings."""
    PEOPLE = auto()
    """A set of names of people or bands."""
    BINARY = auto()
    """`yes` or `no`, stored as a set of one string."""


@dataclass(frozen=True, slots=True)
class Attribute:
    name: str
    """The column name. A leading `_` marks an internal column, which takes no part in learning."""
    kind: Kind
    tags: tuple[str, ...] = ()
    """Lower-case Vorbis comment names that hold the value."""
    unit: str = ""
    decimal_places: int = 0
    """Precision of a value that is displayed with its `unit`."""
    noun: str = ""
    """Overrides the default `label`."""
    value_template: str = ""
    """Describes a song that has a categorical value, as in `by {}`."""
    negation: str = "not"
    """Precedes `value_template` for a song that lacks the value."""
    adjectives: tuple[str, str] | None = None
    """Describe a song with a low and with a high numeric value."""
    spoken_templates: tuple[str, ...] = ()
    """Alternative sentences that announce the values."""
    search_weight: int = 0
    """Score of a search match, in percent. 0 excludes the attribute from search."""
    identifies_songs: bool = False
    """The values name specific songs, so they are search terms and not attribute words."""
    names_stations: bool = False
    """The `adjectives` may appear in the name of a station."""
    has_fixed_kind: bool = True
    """If False, the cells of a song table decide between numeric and categorical."""
    prefers_file_tags: bool = False
    """MPD reports the source tags incompletely, so a value read from the file takes precedence."""
    describes: str = ""
    """The attribute that this one elaborates. A source that overrides that attribute invalidates this one."""
    choices: tuple[str, ...] = ()
    """If not empty, the only values that an edit accepts."""
    bounds: tuple[float, float] | None = None
    """The inclusive range of a valid number."""

    @property
    def label(self) -> str:
        """The attribute's name for listeners."""
        return self.noun or self.name.replace("mfcc_", "tone colour ").replace("_", " ")


def _define_descriptor(name: str, low: str, high: str, noun: str = "", names_stations: bool = False) -> Attribute:
    return Attribute(
        name, Kind.NUMERIC, noun=noun, adjectives=(low, high), names_stations=names_stations, has_fixed_kind=False
    )


# fmt: off
_STANDARD_ATTRIBUTES = (
    Attribute("title", Kind.TEXT, ("title",), search_weight=100, identifies_songs=True),
    Attribute("artist", Kind.PEOPLE, ("artist",), value_template="by {}", search_weight=98),
    Attribute("album", Kind.TEXT, ("album",), value_template="from {}", search_weight=85, identifies_songs=True,
              spoken_templates=("It's from the album {}.", "It's on the album {}.")),
    Attribute("year", Kind.NUMERIC, ("date", "year"), adjectives=("old", "recent"), prefers_file_tags=True,
              bounds=(1000, 2099)),
    Attribute("genre", Kind.CATEGORICAL, ("genre",), value_template="{}",
              spoken_templates=("The style is {}.", "It's filed under {}.")),
    Attribute("tempo", Kind.NUMERIC, ("bpm",), unit="bpm", adjectives=("slow", "fast"), names_stations=True,
              bounds=(MIN_TEMPO_BPM, MAX_TEMPO_BPM)),
    Attribute("musicians", Kind.PEOPLE, value_template="with {}", search_weight=78, prefers_file_tags=True,
              spoken_templates=("It features {}.",)),
    Attribute("instruments", Kind.CATEGORICAL, value_template="{}", has_fixed_kind=False, prefers_file_tags=True,
              negation="no", spoken_templates=("You can hear {}.", "The line-up is {}.")),
    Attribute("ensemble_size", Kind.NUMERIC, unit="players", adjectives=("small-group", "large-group"),
              bounds=(1, 2000)),
    Attribute("soloists", Kind.PEOPLE, ("soloists",), value_template="with a solo by {}", prefers_file_tags=True,
              spoken_templates=("The soloing is by {}.", "Listen for {}, soloing.")),
    Attribute("composer", Kind.PEOPLE, ("composer",), value_template="composed by {}", search_weight=80,
              spoken_templates=("It was written by {}.", "The composer is {}.", "{} wrote it.")),
    Attribute("producer", Kind.PEOPLE, ("producer",), value_template="produced by {}",
              spoken_templates=("It was produced by {}.", "{} produced it.")),
    Attribute("standard", Kind.BINARY, noun="a standard", has_fixed_kind=False, choices=("yes", "no")),
    Attribute("place", Kind.CATEGORICAL, ("location", "recordinglocation"), value_template="recorded at {}",
              has_fixed_kind=False, spoken_templates=("It was recorded at {}.",)),
    Attribute("live", Kind.BINARY, has_fixed_kind=False, choices=("yes", "no")),
    Attribute("label", Kind.CATEGORICAL, ("label", "organization", "publisher"), value_template="on {}",
              spoken_templates=("It came out on {}.", "The label is {}.")),
    Attribute("rhythm", Kind.CATEGORICAL, ("rhythm",), value_template="{} rhythm", has_fixed_kind=False,
              spoken_templates=("The rhythm is {}.",)),
    Attribute("progression", Kind.CATEGORICAL, ("progression",), has_fixed_kind=False,
              spoken_templates=("The chord progression is {}.",)),
    Attribute("duration", Kind.NUMERIC, unit="s", adjectives=("short", "long"), bounds=(0, 1_000_000)),
)
_OTHER_ATTRIBUTES = (
    Attribute("mood", Kind.CATEGORICAL, ("mood",), has_fixed_kind=False),
    Attribute("predicted_tags", Kind.CATEGORICAL, noun="sound", value_template="{} sound", negation="no"),
    Attribute("content_type", Kind.CATEGORICAL, choices=("music", "speech", "podcast", "christmas")),
    Attribute("key", Kind.CATEGORICAL, value_template="in {}", has_fixed_kind=False),
    Attribute("mode", Kind.CATEGORICAL, value_template="in a {} key", has_fixed_kind=False),
    Attribute("loudness", Kind.NUMERIC, unit="dB", decimal_places=1, adjectives=("quiet", "loud"),
              names_stations=True, has_fixed_kind=False),
    _define_descriptor("energy", "calm", "energetic", names_stations=True),
    _define_descriptor("brightness", "dark", "bright", names_stations=True),
    _define_descriptor("pulse", "free-flowing", "rhythmic", names_stations=True),
    _define_descriptor("dissonance", "harmonious", "dissonant"),
    _define_descriptor("onset_rate", "sparse", "busy"),
    _define_descriptor("percussiveness", "smooth", "percussive"),
    _define_descriptor("majorness", "minor-sounding", "major-sounding"),
    _define_descriptor("key_clarity", "tonally vague", "clearly tonal"),
    _define_descriptor("loudness_range", "steady", "dynamic"),
    _define_descriptor("centroid", "warm", "sharp", noun="sharpness"),
    _define_descriptor("flatness", "pure", "noisy", noun="noisiness"),
    _define_descriptor("flux", "even", "restless", noun="restlessness"),
    _define_descriptor("irregularity", "polished", "rough", noun="roughness"),
    _define_descriptor("harmonic_change", "harmonically still", "harmonically varied"),
    *(Attribute(name, Kind.CATEGORICAL, identifies_songs=True, has_fixed_kind=False)
      for name in ("album_artist", "albumartist", "work", "movement")),
    Attribute("_album_artist", Kind.PEOPLE, ("albumartist",), search_weight=85),
    Attribute("_title_sort", Kind.TEXT, ("titlesort",)),
    Attribute("_artist_sort", Kind.PEOPLE, ("artistsort",)),
    Attribute("_album_sort", Kind.TEXT, ("albumsort",)),
    Attribute("_composer_sort", Kind.PEOPLE, ("composersort",)),
    Attribute("_track", Kind.NUMERIC, ("track", "tracknumber"), has_fixed_kind=False, prefers_file_tags=True),
    Attribute("_side", Kind.NUMERIC),  # 1 for side A of a record or tape
    Attribute("_disc", Kind.NUMERIC, ("disc", "discnumber"), has_fixed_kind=False),
    Attribute("_work", Kind.CATEGORICAL, ("work",)),
    Attribute("_grouping", Kind.TEXT, ("grouping",)),
    Attribute("_movement", Kind.CATEGORICAL, ("movement", "movementname", "movementnumber")),
    Attribute("_artist_id", Kind.CATEGORICAL, ("musicbrainz_artistid",), describes="artist"),
    Attribute("_artists", Kind.PEOPLE, ("artists",), describes="artist"),
    Attribute("_artist_bans", Kind.CATEGORICAL),  # the bans that covered the song when its artist was edited
    Attribute("_album_id", Kind.CATEGORICAL, ("musicbrainz_albumid",), describes="album"),
    Attribute("_compilation", Kind.NUMERIC, ("compilation",)),
    Attribute("_release_type", Kind.CATEGORICAL),  # only the types that are spoken word
    Attribute("_cue_file", Kind.TEXT),  # the audio file of a CUE track that is a whole file, relative to the sheet
    Attribute("_blanked", Kind.CATEGORICAL),  # the attributes for which sources of lower precedence are ignored
    Attribute("_recording_id", Kind.CATEGORICAL, ("musicbrainz_trackid",)),
    Attribute("_fingerprint", Kind.CATEGORICAL),
    Attribute("_embedding", Kind.TEXT),
)
# fmt: on

SCHEMA = {attribute.name: attribute for attribute in (*_STANDARD_ATTRIBUTES, *_OTHER_ATTRIBUTES)}
STANDARD_ATTRIBUTE_NAMES = tuple(attribute.name for attribute in _STANDARD_ATTRIBUTES)
"""The 18 attributes of the PATS paper, and `duration`."""

ENSEMBLE_SIZES = {
    name: size
    for size, name in enumerate(("solo", "duo", "trio", "quartet", "quintet", "sextet", "septet", "octet", "nonet"), 1)
}


def get_attribute(name: str) -> Attribute:
    """Return the schema entry for `name`, or a default entry for a user-defined attribute."""
    return SCHEMA.get(name) or Attribute(name, Kind.CATEGORICAL, has_fixed_kind=False)


def sort_attribute_names(names: Collection[str]) -> list[str]:
    """Return `names` in display order: standard attributes, other attributes, internal columns."""
    other_names = [name for name in names if name not in STANDARD_ATTRIBUTE_NAMES]
    other_names.sort(key=lambda name: name.startswith("_"))
    return [name for name in STANDARD_ATTRIBUTE_NAMES if name in names] + other_names
