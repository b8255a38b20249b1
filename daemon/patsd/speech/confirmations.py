"""Spoken confirmations of commands."""

from collections.abc import Iterable

from msgspec import UNSET

from pats_protocol.messages import Reply
from pats_protocol.verbs.playlists import ActiveContextResult
from pats_protocol.verbs.verb import ContextResult
from pats_protocol.verbs.verdicts import VerdictResult
from patsd.speech.tag_normalization import normalize_text

_SUCCESS_TEXTS = {
    "start": "More like this.",
    "like": "Liked.",
    "reject": "Rejected.",
    "judge": "Noted.",
    "rate": "Noted.",
    "undo": "Undone.",
    "ban": "Banned.",
    "context": "Back to the usual music.",
}
_CONTEXT_TEMPLATES = {"start": "Music for {}.", "reject": "Not for {}.", "context": "Music for {}."}
_ERROR_TEXTS = {
    "unknown_song": "I can't find that song.",
    "ambiguous": "I'm not sure which song you mean.",
    "nothing_to_undo": "There's nothing to undo.",
    "unplayable": "That song won't play.",
    "store_failed": "I couldn't save that.",
}


def build_confirmation(verb: str, reply: Reply, default_context: str) -> str | None:
    """Return None for transport, volume and queries, whose effect is already audible or visible."""
    if verb not in _SUCCESS_TEXTS:
        return None
    if reply.error:
        return _ERROR_TEXTS.get(reply.error.code)
    match reply.result:
        case VerdictResult(double_tap=True):
            return None
        case ActiveContextResult(contexts=contexts) if contexts is not UNSET:
            return None
        case ContextResult(context=context) if context != default_context and verb in _CONTEXT_TEMPLATES:
            return _CONTEXT_TEMPLATES[verb].format(_format_context(context))
    return _SUCCESS_TEXTS[verb]


def list_confirmations(contexts: Iterable[str] = ()) -> list[str]:
    """Return every text that `build_confirmation` can return for the default context and `contexts`."""
    named = [template.format(_format_context(name)) for name in contexts for template in _CONTEXT_TEMPLATES.values()]
    return list(dict.fromkeys([*_SUCCESS_TEXTS.values(), *named, *_ERROR_TEXTS.values()]))


def _format_context(name: str) -> str:
    return normalize_text(name) or "this occasion"  # a name in kanji has no known reading
