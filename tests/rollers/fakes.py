"""A controller with a simulated clock, and a fake room that replies only when the test flushes it."""

from copy import replace
from string import ascii_uppercase

from pats_protocol.messages import LibraryCounts, Song, State
from pats_protocol.verbs.explanation import Cover, CoverResult
from pats_protocol.verbs.library import Browse, GroupPage, SongGroup, SongPage
from pats_protocol.verbs.playlists import Playlist, SongList, Stations, StationsResult, StationSummary
from pats_protocol.verbs.speech import Say
from pats_protocol.verbs.transport import StateResult
from pats_remote.rollers.event_loop import FRAME_INTERVAL_S
from pats_remote.rollers.input.gestures import Gesture
from pats_remote.rollers.model.controller import Controller
from pats_remote.rollers.model.playlist_roller import PlaylistRoller
from pats_remote.rollers.speech_output import SpeechOutput


class FakeRoom:
    """Song n has the URI `str(n)` and the playlist n, n + 2, n + 4, ... The genre Jazz is songs 0 to 4.

    Artist n and album n both have songs 10n to 10n + 9.
    """

    def __init__(self, song_count):
        self.state = State("stop", None, 0, 0, 50, "default", "off", True, LibraryCounts(song_count, song_count))
        self.context_names, self.connection_error = ["default"], None
        self.commands, self.pending_requests, self.errors_by_verb = [], [], {}
        self.cover_jpeg = None

    def create_song(self, index):
        letter = ascii_uppercase[index * 26 // max(self.state.library.songs, 1) % 26]
        return Song(str(index), f"{letter} {index}", "Someone", f"Album {index // 10}")

    def execute_command(self, command, on_result, on_error):
        self.commands.append(command)
        self.pending_requests.append((command, on_result, on_error))

    def flush_replies(self):
        requests, self.pending_requests = self.pending_requests, []
        for command, on_result, on_error in requests:
            if message := self.errors_by_verb.get(type(command)):
                on_error(message)
            else:
                on_result(self._build_result(command))

    def get_commands(self, verb_type):
        return [command for command in self.commands if isinstance(command, verb_type)]

    def set_current_song(self, index, player_state):
        self.state = replace(self.state, song=self.create_song(index), player=player_state)

    def _build_result(self, command):
        match command:
            case Playlist(song=uri, length=length):
                return SongList([self.create_song(int(uri) + 2 * step) for step in range(length)])
            case Stations():
                return StationsResult([StationSummary("slow piano", 9)], searching=False, text="")
            case Browse(kind="genres"):
                return GroupPage(offset=0, total=1, letters={}, items=[SongGroup("Jazz", "", 5, "0")], text="")
            case Cover(song=uri):
                return CoverResult(uri, self.cover_jpeg, text="")
            case Browse(kind="artists" | "albums" as kind, offset=offset, limit=limit):
                total, label = self.state.library.songs // 10, kind.title().removesuffix("s")
                groups = [SongGroup(f"{label} {n}", "Someone", 10, str(10 * n)) for n in range(offset, total)[:limit]]
                return GroupPage(offset, total, {"A": 0, "B": total // 2}, groups, text="")
            case Browse(artist=artist, album=album) if artist or album:
                first_index = int(album) if album else 10 * int(artist.split()[-1])
                return SongPage(0, 10, {}, [self.create_song(first_index + n) for n in range(10)], text="")
            case Browse(genre=genre, offset=offset, limit=limit):
                total = 5 if genre else self.state.library.songs
                letters = {letter: -(-total * index // 26) for index, letter in enumerate(ascii_uppercase)}
                songs = [self.create_song(index) for index in range(offset, min(offset + limit, total))]
                return SongPage(offset=offset, total=total, letters=letters, items=songs, text="")
        return StateResult(self.state, text=f"Did {command.get_name()}.")


class Simulation:
    def __init__(self, state_directory, song_count=26_000, is_narrating=True):
        self.room, self.now, self.effects = FakeRoom(song_count), 0.0, []
        playlist, speech = PlaylistRoller(state_directory), SpeechOutput(self.room, is_narrating)
        self.controller = Controller(self.room, playlist, speech, self._record_effect, lambda: self.now)
        self.playlist, self.styles, self.songs, self.recommendations = self.controller.roller_set.rollers
        self.advance_time(1)

    def advance_time(self, duration_s):
        for _ in range(round(duration_s / FRAME_INTERVAL_S)):
            self.now += FRAME_INTERVAL_S
            self.room.flush_replies()
            self.controller.update_state()

    def send_gestures(self, *gestures, wait_s=0.2):
        """Each gesture is a kind or a (kind, amount) pair. The clock advances by `wait_s` after each."""
        for gesture in gestures:
            self.controller.handle_gesture(Gesture(gesture) if isinstance(gesture, str) else Gesture(*gesture))
            self.advance_time(wait_s)
        return self

    def select_menu_items(self, *titles):
        """Open the menu, and activate each of `titles` in the menu that is then open."""
        self.send_gestures("menu")
        for title in titles:
            menu = self.controller.menu
            index = [card.title for card in menu.cards].index(title)
            self.send_gestures(("scroll", index - menu.scroll.selected_index), "press")
        return self

    def get_spoken_texts(self):
        return [command.text for command in self.room.get_commands(Say)]

    def _record_effect(self, effect, pitch_index):
        self.effects.append((effect, pitch_index))


def get_uris(roller):
    return [song.uri for song in roller.songs]
