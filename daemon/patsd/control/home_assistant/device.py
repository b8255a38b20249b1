"""Publishes a room's Home Assistant device: its discovery message, selections and cover."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakSet

from pats_protocol.errors import PatsError
from patsd.control.home_assistant import discovery
from patsd.control.mqtt_client import MqttClient
from patsd.engine import Curator
from patsd.jukebox.controllers.playback import PlaybackController
from patsd.jukebox.controllers.radio import RadioController
from patsd.jukebox.covers import CoverCache
from patsd.jukebox.events import EventBus
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.tasks import spawn_task

POLL_INTERVAL_S = 5.0  # for changes without an event: the first stations, or a new address
DISCOVERY_DELAY_S = 2.0  # Home Assistant logs an error for a selection that arrives before its list of options


class HomeAssistantDevice:
    def __init__(
        self,
        mqtt: MqttClient,
        playback: PlaybackController,
        radio: RadioController,
        library_manager: LibraryManager,
        covers: CoverCache,
        events: EventBus,
        prefix: str,
    ) -> None:
        self._mqtt, self._playback, self._radio = mqtt, playback, radio
        self._library_manager, self._covers = library_manager, covers
        self._topic = f"{prefix}/device/{discovery.build_device_id(mqtt.room)}/config"
        self._published_options: tuple[list[str], list[str], str] | None = None
        self._station_names: list[str] = []
        self._listed_curators: WeakSet[Curator] = WeakSet()
        self._cover_uri: str | None = None
        self._has_cover = False
        self._changed_event = asyncio.Event()
        events.state_changed.subscribe(self._changed_event.set)
        mqtt.subscribe_topic(f"{prefix}/status", self._on_status)

    async def publish_updates(self, get_panel_url: Callable[[], str]) -> None:
        panel_url = get_panel_url()
        while True:
            self._changed_event.clear()
            if self._publish_discovery(panel_url):
                await asyncio.sleep(DISCOVERY_DELAY_S)
                continue
            self._publish_selection()
            try:
                await asyncio.wait_for(self._changed_event.wait(), POLL_INTERVAL_S)
            except TimeoutError:
                panel_url = get_panel_url()

    def _on_status(self, topic: str, payload: bytes) -> None:
        if payload == b"online":
            self._mqtt.republish_retained(self._topic)

    def _publish_discovery(self, panel_url: str) -> bool:
        """Return whether the message changed."""
        options = contexts, stations, _ = self._radio.list_contexts()[1], self._get_station_names(), panel_url
        if options == self._published_options:
            return False
        self._published_options = options
        message = discovery.build_discovery_message(self._mqtt.room, panel_url, contexts, stations)
        self._mqtt.publish_retained(self._topic, message)
        return True

    def _get_station_names(self) -> list[str]:
        """The previous names stay until the swarm has found those of a new snapshot."""
        if self._library_manager.library:
            curator = self._library_manager.snapshot.curator
            if curator not in self._listed_curators and (stations := curator.get_stations(search=False)):
                self._listed_curators.add(curator)
                self._station_names = [station.name for station in stations]
        return self._station_names

    def _publish_selection(self) -> None:
        state, theme = self._playback.get_state(), self._radio.get_theme()
        uri = state.song.uri if state.song and state.song.uri in self._library_manager.library else None
        if uri != self._cover_uri:
            self._cover_uri = uri
            spawn_task(self._publish_cover(uri))
        station = theme if theme in self._station_names else None
        selection = {"context": state.context, "station": station, "cover": self._has_cover}
        self._mqtt.publish_retained(discovery.get_selected_topic(self._mqtt.topics), selection)

    async def _publish_cover(self, uri: str | None) -> None:
        jpeg = None
        with suppress(PatsError):
            jpeg = await self._covers.get_jpeg(uri) if uri else None
        if uri == self._cover_uri:
            if jpeg:
                self._mqtt.publish_retained(discovery.get_cover_topic(self._mqtt.topics), jpeg)
            self._has_cover = jpeg is not None
            self._changed_event.set()
