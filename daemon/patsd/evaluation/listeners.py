"""Simulated listeners, whose verdict on every song is known."""

import random
from pathlib import Path
from typing import NamedTuple

import msgspec

from pats_protocol.errors import BadArgument, describe_error
from patsd.library import Library
from patsd.store.history import HistoryStore

MIN_SONG_COUNT = 50  # four playlists require 41
MIN_SONGS_PER_CLASS = 5
IMPLICIT_LABELS = {"heard": True, "kept": True, "skipped": False}


class Listener(msgspec.Struct, frozen=True):
    name: str
    fits: frozenset[str]
    """The URIs of the liked songs. Every other song of the suite counts as rejected."""
    seeds: tuple[str, ...] = ()
    """One per trial. By default they are sampled from `fits`."""

    def get_seed(self, trial_index: int) -> str:
        seeds = self.seeds or random.Random(0).sample(sorted(self.fits), len(self.fits))
        return seeds[trial_index % len(seeds)]


class Suite(NamedTuple):
    library: Library
    listeners: list[Listener]


def read_json[T](path: Path, schema: type[T], schema_description: str) -> T:
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=schema)
    except (OSError, UnicodeError) as error:
        raise BadArgument(f"cannot read {path}: {describe_error(error)}") from None
    except msgspec.DecodeError, RecursionError:
        raise BadArgument(f"cannot read {path}: expected JSON of the form {schema_description}") from None


def read_suite(library: Library, path: Path) -> Suite:
    listeners = read_json(path, list[Listener], '[{"name": text, "fits": [uri, ...]}, ...]')
    if not listeners:
        raise BadArgument(f"{path} has no listeners")
    if len(library) < MIN_SONG_COUNT:
        raise BadArgument(f"the experiment needs {MIN_SONG_COUNT} songs, and the table has {len(library)}")
    for listener in listeners:
        if unknown_uris := sorted(uri for uri in (*listener.fits, *listener.seeds) if uri not in library):
            raise BadArgument(f"listener {listener.name!r} names {unknown_uris[0]!r}, which is not in the song table")
        if not 0 < len(listener.fits) < len(library):
            raise BadArgument(f"listener {listener.name!r} must like some songs, but not all")
    return Suite(library, listeners)


def build_history_suites(library: Library, history: HistoryStore) -> list[Suite]:
    """Each context becomes a listener, with a library of only the songs that it has feedback on."""
    suites = []
    for context in history.list_contexts():
        signals = history.load_signals(context)
        labels = {signal.uri: IMPLICIT_LABELS[signal.kind] for signal in signals if signal.kind in IMPLICIT_LABELS}
        labels |= {uri: kind == "liked" for uri, kind in history.get_verdicts(context).items()}
        uris = [uri for uri in labels if uri in library]
        fits = frozenset(uri for uri in uris if labels[uri])
        if len(uris) >= MIN_SONG_COUNT and MIN_SONGS_PER_CLASS <= len(fits) <= len(uris) - MIN_SONGS_PER_CLASS:
            suites.append(Suite(Library((uri, library[uri].attributes) for uri in uris), [Listener(context, fits)]))
    if not suites:
        raise BadArgument(
            f"no context has enough history yet: {MIN_SONG_COUNT} songs must have been judged, skipped or played to "
            f"the end, with at least {MIN_SONGS_PER_CLASS} positive and {MIN_SONGS_PER_CLASS} negative"
        )
    return suites
