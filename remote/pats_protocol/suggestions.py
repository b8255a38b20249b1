"""The error message for an unknown verb, with the verb that was probably meant."""

import re
from collections.abc import Collection, Mapping

_SYNONYMS = {
    "reject": "dislike hate thumbsdown downvote notlike dontlike no nope bad",
    "like": "love favourite favorite fav thumbsup upvote star yes good",
    "forget": "unlike unlove unfavourite unfavorite unstar unlearn",
    "undo": "unreject undislike revert",
    "ban": "block blacklist never",
    "ban --lift": "unban unblock allow",
    "play": "resume unpause continue",
    "mute off": "unmute",
    "next": "skip",
    "previous": "prev back",
    "status": "current now nowplaying",
    "volume": "vol louder quieter softer",
    "enqueue": "add insert append",
    "remove": "dequeue unqueue del delete rm",
    "search": "find",
    "browse": "ls list albums artists",
    "rescan": "update scan",
    "alarm": "wake",
    "revoke": "unpair uninvite",
}
"""By command: the words that other players and everyday speech use for it."""

_NEGATION_PREFIX = re.compile(r"^(?:dis|un|dont|never|anti|no[nt]?)")
_MIN_SIMILARITY, _MIN_STEM_SIMILARITY = 0.6, 0.75
_MAX_WORD_LENGTH = 100


def describe_unknown_verb(word: str, verbs: Collection[str]) -> str:
    word = word[:_MAX_WORD_LENGTH]
    command = suggest_command(word, verbs)
    return f"there is no verb {word!r}" + (f"; did you mean {command!r}?" if command else "")


def suggest_command(word: str, verbs: Collection[str]) -> str | None:
    """Match `word` against `verbs` and their synonyms. A negated verb never yields that verb, despite the spelling."""
    commands = {
        synonym: command
        for command, synonyms in _SYNONYMS.items()
        if command.split()[0] in verbs
        for synonym in synonyms.split()
    } | {verb: verb for verb in verbs}
    word = re.sub(r"[\W_]", "", word.casefold())
    if word not in commands and (stem := _NEGATION_PREFIX.sub("", word)) != word:
        opposite = _find_closest_command(stem, commands, _MIN_STEM_SIMILARITY)
        commands = {name: command for name, command in commands.items() if command != opposite}
    return _find_closest_command(word, commands, _MIN_SIMILARITY)


def _find_closest_command(word: str, commands: Mapping[str, str], min_similarity: float) -> str | None:
    from difflib import get_close_matches  # deferred, to keep the start-up of `pats` short

    return next((commands[name] for name in get_close_matches(word, commands, 1, min_similarity)), None)
