"""The four rollers. The selected group determines the songs, and the selected song the recommendations."""

import math
from collections.abc import Callable
from copy import replace
from functools import partial

from pats_protocol.verbs.library import Browse, GroupPage, SongPage
from pats_protocol.verbs.playlists import Playlist, SongList, Stations, StationsResult
from pats_remote.rollers.model.paged_roller import ALL_SONGS, PagedRoller
from pats_remote.rollers.model.playlist_roller import PlaylistRoller
from pats_remote.rollers.model.roller import Card, Roller, format_song_count
from pats_remote.room_client import ErrorHandler, RoomClient

RECOMMENDATION_COUNT = 11
GENRE_PAGE_SIZE = 200
RETRY_DELAY_S = 5.0
STYLES_TTL_S = 30.0


class RollerSet:
    """`update_rollers` requests whatever content is missing. The reply to a superseded request is discarded."""

    def __init__(
        self, room: RoomClient, playlist: PlaylistRoller, clock: Callable[[], float], on_error: ErrorHandler
    ) -> None:
        self.playlist, self.styles, self.recommendations = playlist, Roller("Styles"), Roller("Goes with it")
        self.artists, self.albums, self.songs = self._paged_rollers = tuple(
            PagedRoller(name, room, self._schedule_retry) for name in ("Artists", "Albums", "Songs")
        )
        self.songs.set_query(ALL_SONGS)
        self.groups: Roller = self.styles
        """The second roller: `styles`, `artists` or `albums`."""
        self._room, self._clock, self._on_error = room, clock, on_error
        self._library_size: int | None = None
        """The song count when the rollers were loaded. None forces a reload."""
        self._styles_requested_at, self._retry_at = -math.inf, math.inf
        self._playlist_query: Playlist | None = None
        self._needs_recommendations = self.is_awaiting_recommendations = False

    @property
    def rollers(self) -> tuple[Roller, ...]:
        return self.playlist, self.groups, self.songs, self.recommendations

    @property
    def are_recommendations_loaded(self) -> bool:
        """Whether the fourth roller has its final content for the current selection, which may be empty."""
        if self.songs.is_loading or self.is_awaiting_recommendations or self._are_groups_coasting:
            return False
        if (song := self.songs.selected_song) is None:
            return not self.songs.scroll.item_count
        is_current = self._playlist_query is not None and self._playlist_query.song == song.uri
        return is_current and not self._needs_recommendations and None not in self.recommendations.cards

    @property
    def _are_groups_coasting(self) -> bool:
        return self.groups.visible_roller.scroll.is_coasting

    def select_groups(self, query: Browse | None) -> None:
        """Fill the second roller with the artists or albums of `query`, or with the styles if it is None."""
        if query is None:
            self.groups = self.styles
            return
        self.groups = roller = self.artists if query.kind == "artists" else self.albums
        roller.set_query(query)

    def hide_letters(self) -> None:
        for roller in self._paged_rollers:
            roller.hide_letters(self._clock())

    def update_rollers(self) -> None:
        state = self._room.state
        if self._room.connection_error or state is None or self._clock() >= self._retry_at:
            self._library_size, self._retry_at = None, math.inf
            return
        if state.library.songs != self._library_size:
            self._library_size = state.library.songs
            self._load_styles(self._library_size)
            for roller in self._paged_rollers:
                if roller.query:
                    roller.set_query(roller.query)
            self._needs_recommendations |= not self.recommendations.songs
        if isinstance(self.groups, PagedRoller):
            self.groups.fetch_pages()
        card = None if self._are_groups_coasting else self.groups.selected_card
        if card and card.query and card.query != self.songs.query:
            self.songs.set_query(card.query)
            self.songs.scroll.animate_entry(self._clock())
        self.songs.fetch_pages()
        self._update_recommendations(state.context)

    def invalidate_recommendations(self) -> None:
        self._needs_recommendations = True

    def refresh_styles(self) -> None:
        """Reload expired styles, since the swarm changes the stations. Called on input, so an idle client is silent."""
        if self._library_size and self._clock() - self._styles_requested_at > STYLES_TTL_S:
            self._load_styles(self._library_size)

    def _load_styles(self, library_size: int) -> None:
        requested_at = self._styles_requested_at = self._clock()
        cards = [Card("All songs", format_song_count(library_size), query=ALL_SONGS)]

        def request_genres(offset: int) -> None:
            command = Browse("genres", offset=offset, limit=GENRE_PAGE_SIZE)
            self._room.execute_command(command, add_genres, self._schedule_retry)

        def add_stations(result: StationsResult) -> None:
            for station in result.stations:
                query = replace(ALL_SONGS, station=station.name)
                cards.append(Card(station.name, f"station of {station.songs:,}", query=query))
            request_genres(0)

        def add_genres(page: SongPage | GroupPage) -> None:
            for genre in page.items if isinstance(page, GroupPage) else []:
                if genre.songs != library_size:  # otherwise it duplicates "All songs"
                    query = replace(ALL_SONGS, genre=genre.name)
                    cards.append(Card(genre.name, format_song_count(genre.songs), query=query))
            if requested_at != self._styles_requested_at:
                return
            if page.items and (offset := page.offset + len(page.items)) < page.total:
                request_genres(offset)
            elif cards != self.styles.cards:
                queries, selected = [card.query for card in cards], self.styles.selected_card or cards[0]
                self.styles.set_cards(cards, queries.index(selected.query) if selected.query in queries else 0)

        self._room.execute_command(Stations(), add_stations, lambda _: request_genres(0))

    def _update_recommendations(self, context: str) -> None:
        song, scroll = self.songs.selected_song, self.songs.visible_roller.scroll
        is_coasting = scroll.is_coasting or self._are_groups_coasting
        if song is None and not self.songs.is_loading:
            if not self.songs.scroll.item_count:
                self._playlist_query = None
                self.recommendations.set_cards([])
                return
            if not (is_coasting or scroll.is_moving):
                return  # the selection is unchanged, and its page is reloading
        query = Playlist(song.uri, context, RECOMMENDATION_COUNT) if song and not is_coasting else None
        if query != self._playlist_query:
            self._playlist_query, self._needs_recommendations = query, True
            self.recommendations.set_cards([None] * RECOMMENDATION_COUNT, 1)  # index 0 is the seed
        if query and self._needs_recommendations and not self.is_awaiting_recommendations:
            self._needs_recommendations, self.is_awaiting_recommendations = False, True
            self._room.execute_command(query, partial(self._on_playlist, query), self._on_playlist_error)

    def _on_playlist(self, query: Playlist, result: SongList) -> None:
        self.is_awaiting_recommendations = False
        if query == self._playlist_query:
            self.recommendations.set_cards([Card.from_song(song) for song in result.songs])
            self.recommendations.scroll.animate_entry(self._clock())

    def _on_playlist_error(self, message: str) -> None:
        self.is_awaiting_recommendations = False
        self._schedule_retry(message)

    def _schedule_retry(self, message: str) -> None:
        self._retry_at = self._clock() + RETRY_DELAY_S
        if not self._room.connection_error:
            self._on_error(message)
