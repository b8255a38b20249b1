"""Simulated listeners for a synthetic library."""

import numpy as np

from patsd.engine import Curator
from patsd.evaluation.listeners import Listener


def create_settled_curator(library, seed=0):
    curator = Curator(library, seed)
    curator.settle()
    return curator


def get_uris(songs):
    return [song.uri for song in songs]


def create_listener(library, liked_mask):
    return Listener("listener", frozenset(library.uris[index] for index in np.flatnonzero(liked_mask)))


def create_style_listener(library, *styles):
    """Likes `styles`, a latent variable that the engine cannot read."""
    return create_listener(library, np.isin(library.numeric_columns["_style"], styles))


def create_rule_listener(library):
    """Likes songs below the median in both energy and duration."""
    energy, duration = library.numeric_columns["energy"], library.numeric_columns["duration"]
    return create_listener(library, (energy < np.median(energy)) & (duration < np.median(duration)))


def partition_uris(uris, liked_uris):
    return [uri for uri in uris if uri in liked_uris], [uri for uri in uris if uri not in liked_uris]


def train_context(curator, context, listener, playlist_count=4, trial=0):
    """Judge every song of `playlist_count` playlists, and return their URIs."""
    recommended = []
    for _ in range(playlist_count):
        uris = get_uris(curator.playlist(listener.get_seed(trial), context)[1:])
        curator.judge(context, *partition_uris(uris, listener.fits))
        recommended += uris
    return recommended
