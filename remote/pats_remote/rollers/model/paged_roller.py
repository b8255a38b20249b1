"""A roller of songs, artists or albums. It can span the library, so it loads pages on demand and has a letter index."""

import math
from bisect import bisect_right
from copy import replace
from functools import partial

from pats_protocol.messages import Song
from pats_protocol.verbs.library import Browse, GroupPage, SongPage
from pats_remote.rollers.model.roller import MIN_COAST_CARDS, Card, Roller, format_song_count
from pats_remote.room_client import ErrorHandler, RoomClient

PAGE_SIZE = 50
MAX_CACHED_PAGES = 40
MAX_PENDING_REQUESTS = 2
PREFETCH_OFFSETS = sorted(range(-15, 16), key=abs)  # a step of 1, since the last page can have a single card
MIN_CARDS_FOR_LETTERS = 200
LETTERS_TIMEOUT_S = 1.2  # long enough to scroll on to the next letter
LETTERS_PER_FLING_STRENGTH = 3
ALL_SONGS, ALL_ARTISTS, ALL_ALBUMS = Browse("songs"), Browse("artists"), Browse("albums")


def get_page_songs(page: SongPage | GroupPage) -> list[Song]:
    return page.items if isinstance(page, SongPage) else []


def _build_cards(query: Browse, page: SongPage | GroupPage) -> list[Card]:
    if isinstance(page, SongPage):
        return [Card.from_song(song) for song in page.items]
    if query.kind == "albums":
        return [Card(album.name, album.artist, query=replace(ALL_SONGS, album=album.uri)) for album in page.items]
    return [
        Card(artist.name, format_song_count(artist.songs), query=replace(ALL_SONGS, artist=artist.name))
        for artist in page.items
    ]


class PagedRoller(Roller):
    def __init__(self, name: str, room: RoomClient, on_error: ErrorHandler) -> None:
        super().__init__(name)
        self.query: Browse | None = None
        self._is_count_known = False
        self._room, self._on_error = room, on_error
        self._pages: dict[int, list[Card]] = {}
        self._requested_pages: set[int] = set()
        self._pending_request_count = self._query_version = 0
        self._letters, self._letter_offsets = Roller("Letters"), list[int]()
        self._hide_letters_at: float | None = None
        """None while the letter index is hidden."""

    def set_query(self, query: Browse) -> None:
        """Discard the cached pages. If `query` is unchanged, the selection is kept."""
        if query != self.query:
            self.query, self._is_count_known, self._hide_letters_at = query, False, None
            self.scroll.jump_to(0)
        self._query_version += 1
        self._pages, self._requested_pages = {}, set()

    def get_card(self, index: int) -> Card | None:
        page_index, offset = divmod(index, PAGE_SIZE)
        cards = self._pages.get(page_index, [])
        return cards[offset] if offset < len(cards) else None

    @property
    def visible_roller(self) -> Roller:
        return self if self._hide_letters_at is None else self._letters

    @property
    def is_loading(self) -> bool:
        return not self._is_count_known

    def scroll_by(self, step_count: int, now: float) -> bool:
        if self._hide_letters_at is None:
            return super().scroll_by(step_count, now)
        return self.scroll_by_letters(step_count, now)

    def scroll_by_letters(self, letter_count: int, now: float) -> bool:
        if not self._has_letters:
            return super().scroll_by_letters(letter_count, now)
        self._show_letters(now)
        is_in_bounds = self._letters.scroll_by(letter_count, now)
        self._jump_to_letter()
        return is_in_bounds

    def start_fling(self, strength: float, now: float) -> None:
        """For `abs(strength)` below 1, coast by up to half an average letter's cards; from 1, by whole letters."""
        if not self._has_letters:
            super().start_fling(strength, now)
        elif abs(strength) >= 1 or self._hide_letters_at is not None:
            self._show_letters(now)
            distance = 1 + LETTERS_PER_FLING_STRENGTH * min(abs(strength), 3)
            self._letters.start_coasting(int(math.copysign(distance, strength)), now)
        else:
            max_distance = max(self.scroll.item_count / len(self._letter_offsets) / 2, 3 * MIN_COAST_CARDS)
            distance = MIN_COAST_CARDS * (max_distance / MIN_COAST_CARDS) ** abs(strength)
            self.start_coasting(int(math.copysign(distance, strength)), now)

    def hide_letters(self, now: float) -> None:
        if self._hide_letters_at is not None:
            self._hide_letters_at = None
            self.scroll.animate_entry(now)

    def update_animation(self, now: float) -> None:
        super().update_animation(now)
        if self._hide_letters_at is None:
            return
        if self._letters.scroll.is_moving:
            self._hide_letters_at, was_coasting = now + LETTERS_TIMEOUT_S, self._letters.scroll.is_coasting
            self._letters.update_animation(now)
            if was_coasting:
                self._jump_to_letter()
        elif now >= self._hide_letters_at:
            self.hide_letters(now)

    def fetch_pages(self) -> None:
        """Request the page of the scroll target first, then the pages around the selection."""
        if self.query is None:
            return
        card_count = self.scroll.item_count if self._is_count_known else 0
        indices = [self.scroll.target_index, *(self.scroll.selected_index + offset for offset in PREFETCH_OFFSETS)]
        for page_index in [index % card_count // PAGE_SIZE for index in indices] if card_count else [0]:
            is_missing = page_index not in self._pages and page_index not in self._requested_pages
            if is_missing and self._pending_request_count < MAX_PENDING_REQUESTS:
                self._pending_request_count += 1
                self._requested_pages.add(page_index)
                command = replace(self.query, offset=page_index * PAGE_SIZE, limit=PAGE_SIZE)
                on_page = partial(self._on_page, self._query_version, command)
                self._room.execute_command(command, on_page, self._on_page_error)

    def _on_page(self, query_version: int, command: Browse, page: SongPage | GroupPage) -> None:
        self._pending_request_count -= 1
        if query_version != self._query_version:
            return
        self._requested_pages.discard(page_index := command.offset // PAGE_SIZE)
        if len(self._pages) >= MAX_CACHED_PAGES:
            del self._pages[next(iter(self._pages))]
        self._pages[page_index] = _build_cards(command, page)
        self.scroll.set_item_count(page.total)
        self._is_count_known, self._letter_offsets = True, list(page.letters.values())
        self._letters.set_cards([Card(letter, is_letter=True) for letter in page.letters])

    def _on_page_error(self, message: str) -> None:
        """The page stays in `_requested_pages`, so it is not retried until the next `set_query`."""
        self._pending_request_count -= 1
        self._on_error(message)

    @property
    def _has_letters(self) -> bool:
        return (
            self._is_count_known and self.scroll.item_count >= MIN_CARDS_FOR_LETTERS and len(self._letter_offsets) > 1
        )

    def _show_letters(self, now: float) -> None:
        if self._hide_letters_at is None:
            self._letters.scroll.jump_to(bisect_right(self._letter_offsets, self.scroll.selected_index) - 1)
        self._hide_letters_at = now + LETTERS_TIMEOUT_S

    def _jump_to_letter(self) -> None:
        if self._letter_offsets:
            self.scroll.jump_to(self._letter_offsets[self._letters.scroll.selected_index])
