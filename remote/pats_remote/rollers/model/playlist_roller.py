"""The first roller: the user's playlist, persisted in the state directory."""

from pathlib import Path

import msgspec

from pats_protocol.connection_config import write_private_file
from pats_protocol.errors import PatsError, describe_error
from pats_protocol.messages import Song
from pats_protocol.verbs.verb import MAX_SONG_COUNT
from pats_remote.rollers.model.roller import Card, Roller

PLAYLIST_FILE_NAME = "rollers-playlist.json"


class PlaylistRoller(Roller):
    def __init__(self, state_directory: Path) -> None:
        super().__init__("My playlist", "Press a song twice to add it")
        self.uris: frozenset[str] = frozenset()
        self.cleared_songs: list[Song] = []
        """The songs that `clear_songs` removed, until the next song is added."""
        self._path = state_directory / PLAYLIST_FILE_NAME
        try:
            self._set_songs(msgspec.json.decode(self._path.read_bytes(), type=list[Song]), 0)
        except FileNotFoundError:
            pass
        except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
            cause = describe_error(error)
            raise PatsError(f"cannot read the playlist {self._path} ({cause}); repair or remove the file") from None

    def toggle_song(self, song: Song) -> bool:
        """Return True if `song` was added, and False if it was removed."""
        if song.uri in self.uris:
            self._save_songs([other for other in self.songs if other.uri != song.uri])
            return False
        if len(self.cards) >= MAX_SONG_COUNT:
            raise PatsError(f"your playlist is full, at {MAX_SONG_COUNT} songs; save it and empty it")
        self.cleared_songs = []
        self._save_songs([*self.songs, song], selected_index=len(self.cards))
        return True

    def clear_songs(self) -> None:
        self.cleared_songs = self.songs
        self._save_songs([])

    def restore_songs(self) -> None:
        songs, self.cleared_songs = self.cleared_songs, []
        self._save_songs(songs, selected_index=0)

    def _set_songs(self, songs: list[Song], selected_index: int | None) -> None:
        self.set_cards([Card.from_song(song) for song in songs], selected_index)
        self.uris = frozenset(song.uri for song in songs)

    def _save_songs(self, songs: list[Song], selected_index: int | None = None) -> None:
        self._set_songs(songs, selected_index)
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_private_file(self._path, msgspec.json.encode(songs))
        except OSError as error:
            raise PatsError(f"cannot save your playlist to {self._path}: {describe_error(error)}") from None
