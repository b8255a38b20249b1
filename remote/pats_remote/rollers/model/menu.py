"""Menus. A menu replaces the focused roller and takes the same gestures, so one button reaches every action."""

from collections.abc import Callable
from copy import replace
from functools import partial

from pats_protocol.messages import Song
from pats_protocol.verbs.library import Browse
from pats_protocol.verbs.verdicts import Like, Reject, Undo
from pats_remote.rollers.input.gestures import Command
from pats_remote.rollers.model.actions import Actions
from pats_remote.rollers.model.paged_roller import ALL_ALBUMS, ALL_ARTISTS
from pats_remote.rollers.model.playlist_roller import PlaylistRoller
from pats_remote.rollers.model.roller import Card, Roller
from pats_remote.room_client import RoomClient

type Handler = Callable[[], object]
type MenuItem = tuple[Card, Handler]

SUGGESTED_CONTEXTS = ("morning", "work", "dinner", "party", "late night")  # the rollers have no text input


class Menu(Roller):
    def __init__(self, name: str, items: list[MenuItem], selected_index: int = 0) -> None:
        super().__init__(name)
        self._items = [*items, (Card("Close"), lambda: None)]
        self.set_cards([card for card, _ in self._items], selected_index)

    def activate_selection(self) -> None:
        self._items[self.scroll.selected_index][1]()


def build_main_menu(roller: Roller, actions: Actions, room: RoomClient, on_command: Callable[[Command], None]) -> Menu:
    items: list[MenuItem] = [
        (Card("Play roller", roller.name), partial(actions.play_roller, roller)),
        (Card("Save roller", roller.name), partial(actions.save_roller, roller)),
        (Card("Browse", "styles, artists, albums"), partial(on_command, "browse")),
        (Card("Not this one", "the song playing"), partial(actions.send_feedback, Reject())),
        (Card("Like", "the song playing"), partial(actions.send_feedback, Like())),
        (Card("Undo", "the last verdict"), partial(actions.send_feedback, Undo())),
        (Card("Context", room.state.context if room.state else ""), partial(on_command, "context")),
        (Card("Surprise me"), partial(on_command, "surprise")),
    ]
    if isinstance(roller, PlaylistRoller) and roller.cards:
        items.append((Card("Empty", roller.name), actions.clear_playlist))
    elif isinstance(roller, PlaylistRoller) and roller.cleared_songs:
        items.append((Card("Bring back", roller.name), actions.restore_playlist))
    return Menu("Menu", items)


def build_browse_menu(song: Song | None, artist: str | None, on_select: Callable[[Browse | None], None]) -> Menu:
    """Offer the contents of the second roller, which include the albums of `artist` and the album of `song`."""
    queries = {Card("Styles"): None, Card("Artists"): ALL_ARTISTS, Card("Albums"): ALL_ALBUMS}
    if artist:
        queries[Card("Albums by", artist)] = replace(ALL_ALBUMS, artist=artist)
    if song and song.album:
        queries[Card("This album", song.album)] = replace(ALL_ALBUMS, album=song.uri)
    items: list[MenuItem] = [(card, partial(on_select, query)) for card, query in queries.items()]
    return Menu("Browse", items, selected_index=1)  # so that the first three items are visible on a small screen


def build_context_menu(actions: Actions, room: RoomClient) -> Menu:
    active_name, names = room.state.context if room.state else "", room.context_names
    casefolded_names = {name.casefold() for name in names}
    cards = [Card(name, "in use" if name == active_name else "") for name in names]
    cards += [Card(name, "new") for name in SUGGESTED_CONTEXTS if name not in casefolded_names]
    selected_index = names.index(active_name) if active_name in names else 0
    return Menu("Context", [(card, partial(actions.set_context, card.title)) for card in cards], selected_index)
