"""The discovery message: a room's entities, each bound to the topics that any automation may use.

Templates are constants. Names and tags reach them only as values, so user text is never evaluated.
"""

import hashlib
import re
from collections.abc import Sequence
from typing import Any, get_args

from pats_protocol import __version__
from pats_protocol.messages import EventType
from pats_protocol.topics import Topics
from pats_protocol.verbs.speech import SpeechMode

Entity = dict[str, Any]

MAX_STATE_LENGTH = 255  # Home Assistant shows a longer one as unknown

_BUTTONS = {
    "start": ("Start radio", "radio"),
    "like": ("Like", "thumb-up"),
    "reject": ("Reject", "thumb-down"),
    "undo": ("Undo", "undo"),
    "play": ("Play", "play"),
    "pause": ("Pause", "pause"),
    "toggle": ("Play or pause", "play-pause"),
    "stop": ("Stop", "stop"),
    "next": ("Next", "skip-next"),
    "previous": ("Previous", "skip-previous"),
    "say": ("Tell about the song", "account-voice"),
}

# Home Assistant takes the text None for "no value".
_SONG = (
    "{% set song = value_json.song %}"
    "{{ ([song.title, song.artist] | select | join(' – '))[:" + str(MAX_STATE_LENGTH) + "] if song else None }}"
)
_SONG_ATTRIBUTES = (
    "{% set song = value_json.song or {} %}{{ dict("
    + "".join(f"{name}=song.get('{name}', '')[:1000], " for name in ("title", "artist", "album", "uri"))
    + "year=song.get('year'), duration=song.get('duration'), verdict=value_json.verdict) | tojson }}"
)
# A media player's volume runs from 0 to 1.
_VOLUME_LEVEL = "{{ dict(volume_level=None if value_json.volume is none else value_json.volume / 100) | tojson }}"


def build_device_id(room: str) -> str:
    """Discovery ids allow only ASCII letters, digits, `_` and `-`; a hash suffix keeps sanitized names distinct."""
    sanitized = re.sub(r"[^A-Za-z0-9-]", "_", room)
    return f"patsd_{sanitized}" + ("" if "_" not in sanitized else f"_{hashlib.sha256(room.encode()).hexdigest()[:8]}")


def get_selected_topic(topics: Topics) -> str:
    return topics.prefix + "selected"


def get_cover_topic(topics: Topics) -> str:
    return topics.prefix + "cover"


def build_discovery_message(
    room: str, panel_url: str, contexts: Sequence[str], stations: Sequence[str]
) -> dict[str, Any]:
    topics, device = Topics(room), build_device_id(room)
    entities = _build_sensors(topics) | _build_controls(topics, contexts, stations)
    return {
        "device": {
            "identifiers": [device],
            "name": f"{room} jukebox",
            "model": "patsd",
            "sw_version": __version__,
            "configuration_url": panel_url,
        },
        "origin": {"name": "patsd", "sw_version": __version__},
        "availability": [{"topic": topics.availability}],
        "components": {key: entity | {"unique_id": f"{device}_{key}"} for key, entity in entities.items()},
    }


def _build_sensors(topics: Topics) -> dict[str, Entity]:
    def build_sensor(name: str, icon: str, template: str, **options: Any) -> Entity:
        return _build_entity("sensor", name, icon, state_topic=topics.state, value_template=template, **options)

    has_cover = {
        "topic": get_selected_topic(topics),
        "value_template": "{{ 'online' if value_json.cover else 'offline' }}",
    }
    return {
        "song": build_sensor(
            "Song", "music", _SONG, json_attributes_topic=topics.state, json_attributes_template=_SONG_ATTRIBUTES
        ),
        "player": build_sensor(
            "Player",
            "speaker",
            "{{ {'play': 'playing', 'pause': 'paused', 'stop': 'idle'}[value_json.player] }}",  # as a media player's
            device_class="enum",
            options=["playing", "paused", "idle"],
            json_attributes_topic=topics.state,
            json_attributes_template=_VOLUME_LEVEL,
        ),
        "mode": build_sensor("Mode", "radio-tower", "{{ value_json.mode }}"),
        "songs": build_sensor(
            "Songs", "music-box-multiple", "{{ value_json.library.songs }}", entity_category="diagnostic"
        ),
        "problem": build_sensor(
            "Problem",
            "alert-circle-outline",
            f"{{{{ (value_json.problem or 'ok')[:{MAX_STATE_LENGTH}] }}}}",
            entity_category="diagnostic",
        ),
        "cover": _build_entity(
            "image",
            "Cover",
            "album",
            image_topic=get_cover_topic(topics),
            content_type="image/jpeg",
            availability=[{"topic": topics.availability}, has_cover],
            availability_mode="all",
        ),
        "event": _build_entity(
            "event", "Event", "music-note", state_topic=topics.event, event_types=get_args(EventType)
        ),
    }


def _build_controls(topics: Topics, contexts: Sequence[str], stations: Sequence[str]) -> dict[str, Entity]:
    def bind_command(verb: str, argument: str) -> Entity:
        """Send JSON, since bare text that starts with a brace would be parsed as JSON."""
        return {
            "command_topic": topics.get_command_topic(verb),
            "command_template": f"{{{{ dict({argument}=value) | tojson }}}}",
        }

    def bind_state(topic: str, field: str) -> Entity:
        return {"state_topic": topic, "value_template": f"{{{{ value_json.{field} }}}}"}

    selected = get_selected_topic(topics)
    context = bind_command("context", "name") | bind_state(selected, "context")
    station = bind_command("start", "station") | bind_state(selected, "station")
    speech = bind_command("speech", "mode") | bind_state(topics.speech, "mode")
    volume = bind_command("volume", "value") | bind_state(topics.state, "volume")
    return {
        **{
            verb: _build_entity("button", name, icon, command_topic=topics.get_command_topic(verb), payload_press="{}")
            for verb, (name, icon) in _BUTTONS.items()
        },
        "context": _build_entity("select", "Context", "sofa", options=contexts, **context),
        "station": _build_entity("select", "Station", "radio", options=stations, **station),
        "speech": _build_entity("select", "Speech", "account-voice", options=get_args(SpeechMode), **speech),
        "volume": _build_entity("number", "Volume", "volume-high", min=0, max=100, unit_of_measurement="%", **volume),
        "request": _build_entity("text", "Request", "magnify", **bind_command("start", "what")),
        "announce": _build_entity("notify", "Announce", "bullhorn", **bind_command("say", "text")),
    }


def _build_entity(platform: str, name: str, icon: str, **options: Any) -> Entity:
    return {"platform": platform, "name": name, "icon": f"mdi:{icon}", **options}
