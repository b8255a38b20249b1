"""Handlers for `journey` and the playlist ratings."""

import math
from dataclasses import dataclass

from pats_protocol.errors import BadArgument
from pats_protocol.verbs import journeys as verbs
from pats_protocol.verbs.verb import ContextResult
from patsd.jukebox.controllers.journeys import JourneyController
from patsd.jukebox.controllers.ratings import MIN_PLAYLIST_LENGTH, RatingController
from patsd.jukebox.serializers import format_song_name, serialize_song

MIN_GOOD_MARK, MAX_MARK = 6, 10


@dataclass
class JourneyHandler:
    journeys: JourneyController
    ratings: RatingController

    async def handle_journey(self, command: verbs.Journey) -> verbs.JourneyResult:
        songs, context, curve, goodness = await self.journeys.plan_journey(command)
        durations_s = [song.get_number("duration") or 0 for song in songs]
        minutes = round(sum(durations_s) / 60, 1) if all(durations_s) else None
        text = "Playing a journey" if command.play else "A journey"
        text += f" from {format_song_name(songs[0])} to {format_song_name(songs[-1])}: {len(songs)} songs"
        text += f", {minutes:.0f} minutes." if minutes else "."
        if len(songs) == 1:
            adjective = "calmest" if command.direction == "down" else "liveliest"
            text = f"{format_song_name(songs[0])} is already the {adjective} song that may play."
        goodness = None if goodness is None else round(goodness, 3)
        return verbs.JourneyResult(context, [*map(serialize_song, songs)], curve, minutes, goodness, text=text)

    async def handle_rate(self, command: verbs.Rate) -> verbs.RateResult:
        playlist, context = await self.ratings.rate_playlist(command.songs, _parse_mark(command.mark), command.context)
        text = _format_rating(self.ratings.format_title(playlist), playlist.good, context)
        return verbs.RateResult(context, playlist.good, len(playlist.uris), text=text)

    async def handle_learn(self, command: verbs.Learn) -> verbs.LearnResult:
        context, playlists, unmatched, rated = await self.ratings.learn_playlists(command, _parse_mark(command.mark))
        lines = [
            f"Left out {playlist.name or 'the file'}, as fewer than two of its songs are in the library."
            for playlist in playlists
            if playlist.songs < MIN_PLAYLIST_LENGTH
        ]
        if rated:
            title = self.ratings.format_title(rated[0]) if len(rated) == 1 else f"{len(rated)} playlists"
            lines.insert(0, _format_rating(title, rated[0].good, context))
        return verbs.LearnResult(context, playlists, unmatched, text="\n".join(lines))

    async def handle_ratings(self, command: verbs.Ratings) -> verbs.RatingsResult:
        playlists = (await self.ratings.list_ratings(command.context)).values()
        ratings = [
            verbs.PlaylistRating(number, self.ratings.format_title(playlist), playlist.good, len(playlist.uris))
            for number, playlist in enumerate(playlists, 1)
        ]
        return verbs.RatingsResult(ratings)

    async def handle_unrate(self, command: verbs.Unrate) -> ContextResult:
        playlist, context = await self.ratings.delete_rating(command.number, command.context)
        text = f"Took back the rating of {self.ratings.format_title(playlist)} for {context}."
        return ContextResult(context=context, text=text)


def _parse_mark(mark: float | str) -> bool:
    """Return whether `mark` rates a playlist as good."""
    try:
        number = float({"good": MAX_MARK, "bad": 0}.get(str(mark).strip().lower(), mark))
    except ValueError:
        number = math.nan
    if not 0 <= number <= MAX_MARK:
        raise BadArgument(f"a mark is a number from 0 to {MAX_MARK}, `good` or `bad`, not {mark!r}")
    return number >= MIN_GOOD_MARK


def _format_rating(title: str, is_good: bool, context: str) -> str:
    return f"Rated {title} as {'good' if is_good else 'bad'} for {context}."
