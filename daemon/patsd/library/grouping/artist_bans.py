"""Artist bans. One is stored as a name, followed by a tab and the MusicBrainz id if the artist has one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from pats_protocol.errors import Ambiguous, BadArgument
from pats_protocol.fields import format_suggestion
from patsd.library.grouping.artists import build_artist_keys
from patsd.library.grouping.credits import Artist, get_credits
from patsd.library.library import Library
from patsd.library.song import Value

MAX_LISTED_ARTISTS = 6


def resolve_artist_ban(library: Library, text: str) -> str:
    """Return the ban for `text`: a name, a label, an id, a whole joint credit, or the URI of a song by the artist."""
    credits = get_credits(library)
    codes = credits.find_codes(text)
    if not codes and text in library:
        codes = credits.column.take_rows(np.array([library.index[text]])).codes[:1].tolist()
    if len(codes) == 1:
        return "\t".join(filter(None, credits.artists[codes[0]]))
    if codes := [code for code in codes if credits.artists[code].musicbrainz_id][:MAX_LISTED_ARTISTS]:
        songs = (library.get_song(credits.column.find_rows(np.array([code])).item(0)) for code in codes)
        options = (
            f"{credits.column.values[code]!r}, of {song.album or song.title}"
            for code, song in zip(codes, songs, strict=True)
        )
        raise Ambiguous(f"several artists are called {text!r}; name one: {'; '.join(options)}")
    if library.match_values("artist", [text.strip()]).any():
        return text.strip()
    raise BadArgument(f"the library has no artist {text!r}{format_suggestion(text, credits.column.values, 0.8)}")


def format_artist_ban(library: Library, ban: str) -> str:
    """Return the artist's label, or the stored name if the artist has left the library."""
    credits, artist = get_credits(library), Artist(*ban.split("\t", 1))
    return credits.column.values[credits.artists.index(artist)] if artist in credits.artists else artist.name


def match_banned_artists(library: Library, bans: Sequence[str]) -> NDArray[np.bool_]:
    """Return a mask of the songs that `bans` cover.

    A ban covers its id under any name, and its name unless both the ban and the credit have an id. It also covers
    a joint credit that equals its name, and the songs that it covered before their artist was edited.
    """
    if not bans:
        return np.zeros(len(library), np.bool_)
    credits, banned = get_credits(library), [Artist(*ban.split("\t", 1)) for ban in bans]
    names_without_id = [artist.name for artist in banned if not artist.musicbrainz_id]
    ids, keys_without_id = {artist.musicbrainz_id for artist in banned} - {""}, set(build_artist_keys(names_without_id))
    all_keys = set(build_artist_keys([artist.name for artist in banned]))
    is_banned = [
        musicbrainz_id in ids or key in (keys_without_id if musicbrainz_id else all_keys)
        for (_, musicbrainz_id), key in zip(credits.artists, credits.keys, strict=True)
    ]
    mask = credits.column.match_codes(np.array(is_banned, np.bool_))
    return mask | library.match_values("artist", names_without_id) | library.match_values("_artist_bans", bans)


def build_ban_rows(library: Library, bans: Sequence[str], uris: Iterable[str]) -> dict[str, dict[str, Value]]:
    """Return, for those of `uris` that `bans` cover, the values that keep them covered if their artist changes."""
    is_selected = np.zeros(len(library), np.bool_)
    is_selected[[library.index[uri] for uri in uris]] = True
    bans_by_uri = defaultdict(list)
    for ban in bans if (match_banned_artists(library, bans) & is_selected).any() else ():
        for song_index in np.flatnonzero(match_banned_artists(library, [ban]) & is_selected).tolist():
            bans_by_uri[library.uris[song_index]].append(ban)
    return {uri: {"_artist_bans": tuple(song_bans)} for uri, song_bans in bans_by_uri.items()}
