"""Speech on request, and the speech settings."""

import asyncio
import math
import time

from pats_protocol.errors import BadArgument
from pats_protocol.verbs.speech import MAX_TEXT_LENGTH, Say, SpeechSettings
from patsd.jukebox.controllers.playback import PlaybackController
from patsd.jukebox.controllers.recommendation import RecommendationController
from patsd.jukebox.song_resolver import SongResolver
from patsd.jukebox.speech_player import SpeechPlayer, Utterance
from patsd.jukebox.speech_preferences import SpeechPreferences
from patsd.jukebox.speech_scheduler import SpeechScheduler
from patsd.speech import templates
from patsd.speech.tag_normalization import normalize_text

REPEAT_WINDOW_S = 60.0  # a repeated `say` within it continues with the song's next details


class SpeechController:
    def __init__(
        self,
        player: SpeechPlayer,
        scheduler: SpeechScheduler,
        preferences: SpeechPreferences,
        resolver: SongResolver,
        playback: PlaybackController,
        recommendation: RecommendationController,
    ) -> None:
        self._player, self._scheduler, self._preferences = player, scheduler, preferences
        self._resolver, self._playback, self._recommendation = resolver, playback, recommendation
        self._details: list[str] = []
        self._detail_index, self._last_detail_at = 0, -math.inf

    def get_settings(self) -> SpeechSettings:
        return self._preferences.settings

    async def update_settings(self, values: dict[str, object]) -> None:
        await self._preferences.update_settings(values)
        self._scheduler.apply_settings()

    async def speak_request(self, command: Say) -> tuple[str, Utterance | None]:
        """Return the text, and its utterance unless a newer request superseded it."""
        if command.text is not None and (command.song or command.topic):
            raise BadArgument("say takes `text`, or else `song` and `topic`, not both")
        text = command.text or await self._build_text(command)
        self._scheduler.cancel_announcements()
        utterance = await self._player.speak_text(text, command.hold, instant=command.instant)
        if utterance and command.wait:
            await asyncio.shield(utterance.completion)
        return text, utterance

    async def stop_speech(self, hold_s: float) -> None:
        self._scheduler.cancel_announcements()
        await self._player.stop_speech(hold_s)

    async def _build_text(self, command: Say) -> str:
        if command.topic == "context":
            name = normalize_text(self._playback.get_state().context)
            return f"The context is {name}." if name else "I can't read the name of this context."
        if command.topic == "problem":
            problem = self._playback.get_state().problem or self._scheduler.last_error_message
            return (problem or "Nothing has gone wrong.")[:MAX_TEXT_LENGTH]
        song = await (self._resolver.resolve_song(command.song) if command.song else self._resolver.get_playing_song())
        if command.topic == "why":
            return templates.format_explanation(song, (await self._recommendation.explain_song(song.uri, None))[2])
        library = (await self._resolver.wait_for_library()).library
        if command.topic == "name":
            return templates.format_song_name(song, library)
        return self._select_detail(templates.format_song_details(song, library))

    def _select_detail(self, details: list[str]) -> str:
        is_repeat = details[:1] == self._details[:1] and time.monotonic() - self._last_detail_at < REPEAT_WINDOW_S
        self._detail_index = self._detail_index + 1 if is_repeat else 0
        self._details, self._last_detail_at = details, time.monotonic()
        return details[self._detail_index % len(details)]
