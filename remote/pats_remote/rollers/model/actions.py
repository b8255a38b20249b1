"""User actions, implemented as commands to the room."""

import time
from collections.abc import Callable
from copy import replace

from msgspec import Struct

from pats_protocol.messages import PlayerState, Song, State
from pats_protocol.verbs.library import Browse
from pats_protocol.verbs.playlists import Context, Enqueue, Save, Start
from pats_protocol.verbs.transport import Pause, Play, Volume
from pats_protocol.verbs.verb import TextResult, Verb
from pats_protocol.verbs.verdicts import Like, Reject, Undo
from pats_remote.rollers.model.paged_roller import ALL_SONGS, get_page_songs
from pats_remote.rollers.model.roller import Roller, format_song_count
from pats_remote.rollers.model.roller_set import RollerSet
from pats_remote.rollers.speech_output import SpeechOutput
from pats_remote.room_client import RoomClient

MAX_GROUP_SONGS = 200  # the page limit of `browse`
VOLUME_STEP_PERCENT = 5

type Notifier = Callable[[str], None]


def get_player_state(state: State | None, song: Song) -> PlayerState:
    """Return the player's state if `song` is the current song, else `stop`."""
    return state.player if state and state.song and state.song.uri == song.uri else "stop"


class Actions:
    """`show` displays a notice. `announce` displays it and, when narrating, speaks it."""

    def __init__(
        self, room: RoomClient, roller_set: RollerSet, speech: SpeechOutput, show: Notifier, announce: Notifier
    ) -> None:
        self._room, self._roller_set, self._speech = room, roller_set, speech
        self._show, self._announce = show, announce

    def send_command[T: Struct](self, command: Verb[T], on_result: Callable[[T], object] = lambda _: None) -> None:
        self._room.execute_command(command, on_result, self._announce)

    def preview_song(self, song: Song, roller: Roller) -> None:
        """Play and introduce `song`, or toggle pause if it is the current song (section 4.1 of the paper).

        If `roller` lists an album, the rest of the album follows.
        """
        if (player_state := get_player_state(self._room.state, song)) != "stop":
            self.send_command(Pause() if player_state == "play" else Play())
        elif roller is self._roller_set.songs and self._get_album_uri():
            self.send_command(Start(album=song.uri, song=song.uri), lambda _: self._speech.introduce_song(song))
        else:
            self.send_command(Enqueue([song.uri], play=True), lambda _: self._speech.introduce_song(song))

    def start_group(self, query: Browse) -> None:
        """Start a station, an artist or an album. For any other group, start radio from the song roller's selection."""
        song = self._roller_set.songs.selected_song
        if query.station or query.artist or self._get_album_uri():
            command = Start(station=query.station, artist=query.artist, album=query.album)
        elif song:
            command = Start(song=song.uri)
        else:
            return
        self.send_command(command, lambda result: self._show(_get_summary(result)))

    def play_roller(self, roller: Roller) -> None:
        def play_songs(songs: list[Song]) -> None:
            notice = f"Playing {format_song_count(len(songs))}, from {songs[0].title}."
            self.send_command(Enqueue([song.uri for song in songs], play=True), lambda _: self._announce(notice))

        self._resolve_songs(roller, play_songs)

    def save_roller(self, roller: Roller) -> None:
        def save_songs(songs: list[Song]) -> None:
            name = f"Rollers {time.strftime('%Y-%m-%d %H.%M.%S')}"
            notice = f"Saved {format_song_count(len(songs))} as {name}."
            self.send_command(Save(name, [song.uri for song in songs]), lambda _: self._announce(notice))

        self._resolve_songs(roller, save_songs)

    def send_feedback(self, command: Like | Reject | Undo) -> None:
        def on_result(result: TextResult) -> None:
            self._roller_set.invalidate_recommendations()
            self._announce(_get_summary(result))

        self.send_command(command, on_result)

    def set_context(self, name: str) -> None:
        self.send_command(Context(name), lambda result: self._announce(_get_summary(result)))

    def change_volume(self, step_count: int) -> None:
        command = Volume(f"{step_count * VOLUME_STEP_PERCENT:+}")
        self.send_command(command, lambda result: self._show(f"Volume {result.state.volume}%"))

    def clear_playlist(self) -> None:
        self._roller_set.playlist.clear_songs()
        self._announce("Your playlist is empty. The menu can bring it back.")

    def restore_playlist(self) -> None:
        self._roller_set.playlist.restore_songs()
        self._announce(f"Your playlist is back, with {format_song_count(len(self._roller_set.playlist.cards))}.")

    def _get_album_uri(self) -> str | None:
        """Return the song roller's album filter, unless it selects the songs that are on no album."""
        query, song = self._roller_set.songs.query, self._roller_set.songs.selected_song
        return query.album if query and (song is None or song.album) else None

    def _resolve_songs(self, roller: Roller, on_resolved: Callable[[list[Song]], None]) -> None:
        """The second and third rollers resolve to the group's songs: at most `MAX_GROUP_SONGS`, from the selection."""

        def on_songs(songs: list[Song]) -> None:
            if songs:
                on_resolved(songs)
            else:
                self._announce("There are no songs on this roller.")

        song_roller = self._roller_set.songs
        if roller in (self._roller_set.groups, song_roller):
            offset = song_roller.scroll.selected_index if song_roller.scroll.item_count > MAX_GROUP_SONGS else 0
            command = replace(song_roller.query or ALL_SONGS, offset=offset, limit=MAX_GROUP_SONGS)
            self.send_command(command, lambda page: on_songs(get_page_songs(page)))
        else:
            on_songs(roller.songs)


def _get_summary(result: TextResult) -> str:
    return result.text.partition("\n")[0]
