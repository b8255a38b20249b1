"""A roller: a scrollable list of cards."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pats_protocol.messages import Song
from pats_protocol.verbs.library import Browse
from pats_remote.rollers.model.scroll_state import ScrollState

MIN_COAST_CARDS = 6
MAX_COAST_DURATION_S = 2.2


def format_song_count(count: int) -> str:
    return f"{count:,} song{'' if count == 1 else 's'}"


class Card(NamedTuple):
    title: str
    subtitle: str = ""
    song: Song | None = None
    is_letter: bool = False
    query: Browse | None = None
    """Lists the songs of a style, an artist or an album."""

    @classmethod
    def from_song(cls, song: Song) -> Card:
        return cls(song.title, song.artist, song)

    @property
    def cover_uri(self) -> str | None:
        """The URI of the song, or of the album's first song. Other cards have no cover."""
        return self.song.uri if self.song else self.query.album if self.query else None

    @property
    def spoken_text(self) -> str:
        return f"{self.title}, {'by ' if self.cover_uri else ''}{self.subtitle}" if self.subtitle else self.title


class Roller:
    def __init__(self, name: str, empty_hint: str = "") -> None:
        self.name, self.empty_hint = name, empty_hint
        self.scroll = ScrollState()
        self.cards: list[Card | None] = []
        """None is a placeholder for a card that is still loading."""

    def set_cards(self, cards: Sequence[Card | None], selected_index: int | None = None) -> None:
        self.cards = list(cards)
        self.scroll.set_item_count(len(cards))
        if selected_index is not None:
            self.scroll.jump_to(selected_index)

    def get_card(self, index: int) -> Card | None:
        return self.cards[index] if index < len(self.cards) else None

    @property
    def selected_card(self) -> Card | None:
        return self.get_card(self.scroll.selected_index)

    @property
    def selected_song(self) -> Song | None:
        return card.song if (card := self.selected_card) else None

    @property
    def songs(self) -> list[Song]:
        return [card.song for card in self.cards if card and card.song]

    @property
    def visible_roller(self) -> Roller:
        """The roller that is drawn and scrolled in this roller's viewport."""
        return self

    @property
    def is_loading(self) -> bool:
        """Whether `scroll.item_count` is still unknown."""
        return False

    def scroll_by(self, step_count: int, now: float) -> bool:
        return self.scroll.scroll_by(step_count, now)

    def scroll_by_letters(self, letter_count: int, now: float) -> bool:
        """Without a letter index, scroll by `MIN_COAST_CARDS` for each letter."""
        return self.scroll.scroll_by(MIN_COAST_CARDS * letter_count, now)

    def start_fling(self, strength: float, now: float) -> None:
        self.start_coasting(int(math.copysign(MIN_COAST_CARDS * (1 + min(abs(strength), 2)), strength)), now)

    def start_coasting(self, distance: int, now: float) -> None:
        self.scroll.start_coasting(distance, now, min(0.3 * math.log(2 + abs(distance)), MAX_COAST_DURATION_S))

    def update_animation(self, now: float) -> None:
        self.scroll.update_position(now)
