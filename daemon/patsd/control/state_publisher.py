"""Publishes the retained `state`, `queue` and `contexts` topics, and the room's events."""

from copy import replace

from pats_protocol.messages import Context, Song, State
from patsd.control.mqtt_client import MqttClient
from patsd.jukebox.controllers.playback import PlaybackController
from patsd.jukebox.controllers.queue import QueueController
from patsd.jukebox.controllers.radio import RadioController
from patsd.jukebox.events import EventBus

MAX_DRIFT_S = 0.5


class StatePublisher:
    def __init__(
        self,
        mqtt: MqttClient,
        playback: PlaybackController,
        queue: QueueController,
        radio: RadioController,
        events: EventBus,
    ) -> None:
        self._mqtt, self._playback, self._queue, self._radio = mqtt, playback, queue, radio
        self._state: State | None = None
        self._pending_songs: list[Song] | None = None
        events.state_changed.subscribe(self._publish_changes)
        events.room_event.subscribe(lambda event: mqtt.publish_message(mqtt.topics.event, event))
        self._publish_changes()

    def _publish_changes(self) -> None:
        mqtt, songs, state = self._mqtt, self._queue.get_pending_songs(), self._playback.get_state()
        if songs is not self._pending_songs:
            self._pending_songs = songs
            mqtt.publish_retained(mqtt.topics.queue, songs)
        mqtt.publish_retained(mqtt.topics.contexts, [*map(Context, self._radio.list_contexts()[1])])
        if self._state is None or _has_changed(self._state, state):
            self._state = state
            mqtt.publish_retained(mqtt.topics.state, state)


def _has_changed(old: State, new: State) -> bool:
    """Regular progress of `elapsed` is not a change, since remotes extrapolate it."""
    expected_s = old.elapsed + (new.at - old.at if old.player == "play" else 0)
    return abs(new.elapsed - expected_s) > MAX_DRIFT_S or replace(new, elapsed=old.elapsed, at=old.at) != old
