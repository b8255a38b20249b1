"""Handlers for `ban` and `limit`."""

import re
from dataclasses import dataclass

from pats_protocol.errors import BadArgument
from pats_protocol.verbs import restrictions as verbs
from patsd.jukebox.controllers.restrictions import LimitChanges, RestrictionController, format_limits
from patsd.store.restrictions import BanKind

_YEAR_RANGE = re.compile(r"(\d{4})?\s*([-–]?)\s*(\d{4})?", re.ASCII)


@dataclass
class RestrictionHandler:
    restrictions: RestrictionController

    async def handle_ban(self, command: verbs.Ban) -> verbs.BanList | verbs.BanResult:
        queries: dict[BanKind, str | None] = {"song": command.song, "artist": command.artist, "folder": command.folder}
        match [(kind, query) for kind, query in queries.items() if query]:
            case []:
                return verbs.BanList(**await self.restrictions.list_bans())
            case [(kind, query)]:
                value, name = await self.restrictions.set_ban(kind, query, command.lift)
                text = f"{name} may be played again." if command.lift else f"Banned {name} everywhere."
                return verbs.BanResult(**{str(kind): value}, text=text)
        raise BadArgument("ban takes one of `song`, `artist` and `folder` at a time")

    async def handle_limit(self, command: verbs.Limit) -> verbs.LimitResult:
        years = None if command.years is None else _parse_years(str(command.years))
        changes = LimitChanges(years, _parse_list(command.genres), _parse_list(command.folders), command.adventure)
        context, limits, song_count = await self.restrictions.update_limits(command.context, changes)
        text = f"Limits for {context}: {format_limits(limits)}. Songs within them: {song_count:,}."
        serialized = verbs.ContextLimits(limits.years, limits.genres, limits.folders, limits.adventure)
        return verbs.LimitResult(context, serialized, song_count, text=text)


def _parse_list(values: list[str] | None) -> list[str] | None:
    return [] if values and [value.lower() for value in values] == ["any"] else values


def _parse_years(text: str) -> tuple[int | None, int | None]:
    if text.lower() == "any":
        return None, None
    match = _YEAR_RANGE.fullmatch(text.strip())
    if match is None or not (match[1] or match[3]) or (match[3] and not match[2]):
        raise BadArgument(f"years must be like 1950-1969, 1990-, -1979, 1959 or any, not {text!r}")
    first, last = (int(year) if year else None for year in (match[1], match[3]))
    return first, last if match[2] else first
