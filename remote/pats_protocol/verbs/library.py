"""Verbs that query and edit the library."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from pats_protocol import messages
from pats_protocol.fields import describe_field
from pats_protocol.verbs.verb import Name, SongOrPlaying, Text, TextResult, Verb

TABLE_CHUNK_BYTES = 512 << 10
"""Its base64 encoding fits within MAX_COMMAND_BYTES."""
MAX_TABLE_BYTES = 128 << 20
TABLE_TOO_LARGE = f"a table can be {MAX_TABLE_BYTES >> 20} MiB at most; import it in several files"


class SongGroup(Struct, frozen=True):
    """An artist, an album or a genre."""

    name: str
    artist: str
    songs: int
    uri: Annotated[str, describe_field("of one of its songs")]


class BrowsePage(TextResult, frozen=True):
    offset: int
    total: int
    letters: Annotated[dict[str, int], describe_field("the offset of each initial")]


class SongPage(BrowsePage, frozen=True):
    items: list[messages.Song]


class GroupPage(BrowsePage, frozen=True):
    items: list[SongGroup]


class Browse(Verb[SongPage | GroupPage], frozen=True):
    """List artists, albums, genres or songs in alphabetical order, a page at a time."""

    kind: Annotated[Literal["artists", "albums", "genres", "songs"], describe_field("what to list")] = "artists"
    artist: Annotated[Text | None, describe_field("only those that credit this artist")] = None
    album: Annotated[Text | None, describe_field("only on this album: its name, or the URI of a song on it")] = None
    genre: Annotated[Text | None, describe_field("only in this genre")] = None
    station: Annotated[Name | None, describe_field("only in this station")] = None
    offset: Annotated[int, Meta(ge=0, le=1 << 31), describe_field("how many to skip")] = 0
    limit: Annotated[int, Meta(ge=0, le=200), describe_field("how many to list at most")] = 50


class SongAttribute(Struct, frozen=True):
    name: str
    value: int | float | tuple[str, ...]
    source: str


class SongResult(TextResult, frozen=True):
    song: messages.Song
    attributes: list[SongAttribute]
    failure: Annotated[str | None, describe_field("why the analysis failed")]
    excluded: Annotated[str | None, describe_field("why playlists leave it out unless asked for it")] = None


class Song(Verb[SongResult], frozen=True):
    """Show a song's attributes, and where each came from."""

    song: SongOrPlaying = None
    all: Annotated[bool, describe_field("include the cepstral coefficients")] = False


class EditResult(TextResult, frozen=True):
    edited: int


class Edit(Verb[EditResult], frozen=True):
    """Set attributes of a song or its album. An edit outranks a tag, and the music file is left as it is."""

    values: Annotated[
        dict[str, str | float | list[str] | None],
        Meta(min_length=1, max_length=50),
        describe_field("such as `year=1959 mood='calm; blue'`; an empty value takes back an edit, or else blanks it"),
    ]
    song: SongOrPlaying = None
    album: Annotated[bool, describe_field("edit every song on its album")] = False
    revert: Annotated[bool, describe_field("empty values only take edits back, blanking included")] = False


class LookupResult(TextResult, frozen=True):
    """The counts are absent until a look-up has been started."""

    running: bool
    songs: int | UnsetType = UNSET
    found: int | UnsetType = UNSET
    doubtful: int | UnsetType = UNSET
    unknown: int | UnsetType = UNSET


class Lookup(Verb[LookupResult], frozen=True):
    """Ask MusicBrainz for missing credits, place and label. This sends title, artist and album over the internet."""

    song: SongOrPlaying = None
    scope: Annotated[
        Literal["song", "album", "library"], describe_field("more than a song goes on in the background")
    ] = "song"
    contact: Annotated[
        Text | None, describe_field("your e-mail address or web page, which MusicBrainz asks for; it is kept")
    ] = None
    progress: Annotated[bool, describe_field("only tell how far the last look-up is")] = False
    stop: Annotated[bool, describe_field("end the look-up that is running")] = False


class ImportResult(TextResult, frozen=True):
    songs: int
    analysed: Annotated[int, describe_field("songs that got audio features")]
    values: Annotated[int, describe_field("new or changed values")]
    outranked: Annotated[int, describe_field("values that an edit overrides")]
    unknown: Annotated[int, describe_field("URIs that are not in the library")]


class ImportTicket(Struct, frozen=True):
    """The reply to a part with `more`."""

    ticket: str


class Import(Verb[ImportResult | ImportTicket], frozen=True):
    """Take in a song table: your own attributes, or the audio features from `patsd analyse`."""

    csv: Annotated[str, describe_field("the table as text")] = ""
    data: Annotated[bytes, describe_field("or its bytes, in base64")] = b""
    more: Annotated[bool, describe_field("this is not the last part; the reply has a `ticket` for the next")] = False
    ticket: Annotated[Name | None, describe_field("from the reply to the part before")] = None
    encoding: Annotated[Name | None, describe_field("such as cp1250 (default: detected)")] = None
    replace: Annotated[bool, describe_field("drop what earlier tables said")] = False


class ExportResult(Struct, frozen=True):
    csv: str
    ticket: str | None


class Export(Verb[ExportResult], frozen=True):
    """Give the song table, with every attribute of every song. A reply with a `ticket` is not the last part."""

    ticket: Annotated[Name | None, describe_field("from the reply before, for the next part")] = None


class RescanResult(TextResult, frozen=True):
    skipped: Annotated[list[str], describe_field("directories left alone because they are not mounted")]


class Rescan(Verb[RescanResult], frozen=True):
    """Have MPD look for new, changed and deleted music files now."""

    positional = 0
    force: Annotated[bool, describe_field("also drop the songs of a disk or NAS that is not mounted")] = False
