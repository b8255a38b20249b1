"""Home Assistant with the manual's examples, on a broker with a password and TLS."""

import io
import re

import pytest
from PIL import Image

from tests.harness.music import write_song
from tests.harness.polling import wait_until
from tests.system.brokers import PASSWORD, USER, TlsBroker
from tests.system.home_assistant import MANUAL_PAGE, HomeAssistant, install_or_skip
from tests.system.namespaces import run_in_namespaces

SEED = "jazz/amber-river.flac"
SONG, PLAYER = "sensor.lounge_jukebox_song", "sensor.lounge_jukebox_player"
CONTEXT, STATION = "select.lounge_jukebox_context", "select.lounge_jukebox_station"
EVENT, COVER = "event.lounge_jukebox_event", "image.lounge_jukebox_cover"
TEMPLATE_LIKE_NAME = '{{ 6 * 7 }} "Été"'


def press_button(hass, button):
    hass.call_action("button.press", f"button.lounge_jukebox_{button}")


def trigger_sensor(hass, sensor):
    hass.send_request("set", sensor, "off")
    hass.send_request("set", sensor, "on")


def assert_manual_lists_every_entity(hass):
    rows = re.findall(r"^\| `(\w+)` \| (.*?) \|", MANUAL_PAGE.read_text(), re.MULTILINE)
    documented = {f"{platform}.lounge_jukebox_{name}" for platform, names in rows for name in re.findall(r"\w+", names)}
    wait_until(lambda: documented <= hass.send_request("states").keys(), "every entity")
    assert {entity for entity in hass.send_request("states") if "jukebox" in entity} == documented


def exercise_entities(hass, daemon, mpd):
    hass.call_action("text.set_value", "text.lounge_jukebox_request", value="amber river")
    hass.wait_for_entity(SONG, state="Amber River – Blue Quartet", uri=SEED, year=1955)
    hass.wait_for_entity(COVER, state=wait_until(lambda: (state := hass[COVER]["state"])[0].isdigit() and state))
    assert Image.open(io.BytesIO(bytes.fromhex(hass.send_request("image", COVER)))).format == "JPEG"

    press_button(hass, "reject")
    wait_until(lambda: mpd.get_current_uri() not in (SEED, None))
    assert daemon.call("verdicts")["rejected"] == [SEED]
    press_button(hass, "pause")
    hass.wait_for_entity(PLAYER, state="paused")
    press_button(hass, "like")
    hass.wait_for_entity(EVENT, event_type="liked", context="default")
    hass.wait_for_entity(SONG, verdict="liked", uri=mpd.get_current_uri())

    for name in (TEMPLATE_LIKE_NAME, "dinner"):
        daemon.call("context", name=name)
        hass.wait_for_entity(CONTEXT, state=name)
    hass.call_action("select.select_option", CONTEXT, option=TEMPLATE_LIKE_NAME)
    wait_until(lambda: daemon.state["context"] == TEMPLATE_LIKE_NAME)

    station = wait_until(lambda: hass[STATION]["options"], "the stations", 120)[0]
    hass.call_action("select.select_option", STATION, option=station)
    hass.wait_for_entity(STATION, state=station)
    for mode in ("every", "off"):
        hass.call_action("select.select_option", "select.lounge_jukebox_speech", option=mode)
        hass.wait_for_entity("select.lounge_jukebox_speech", state=mode)

    daemon.call("start", song="long.flac")
    hass.wait_for_entity(SONG, state="x" * 255)
    hass.wait_for_entity(COVER, state="unavailable")


def run_manual_examples(hass, daemon, mpd):
    daemon.call("like", song=SEED, context="dinner")
    daemon.call("stop")
    trigger_sensor(hass, "binary_sensor.wall_button")
    wait_until(lambda: (daemon.state["context"], daemon.state["player"]) == ("dinner", "play"))

    hass.call_action("automation.trigger", "automation.morning_journey")
    wait_until(lambda: (daemon.state["mode"], daemon.state["context"]) == ("journey", "morning"))
    assert (mpd.get_current_uri(), mpd.get_status()["volume"]) == ("jazz/amber-morning.flac", "30")

    trigger_sensor(hass, "binary_sensor.doorbell")
    wait_until(lambda: "://" in (mpd.get_current_uri() or ""), "the announcement")
    wait_until(lambda: mpd.get_current_uri() == "jazz/amber-morning.flac" and mpd.get_status()["state"] == "play")

    lounge = "media_player.lounge"
    hass.wait_for_entity(lounge, state="playing", volume_level=0.3, source="morning")
    assert hass[lounge]["entity_picture"]
    hass.call_action("media_player.volume_set", lounge, volume_level=0.57)
    hass.call_action("media_player.select_source", lounge, source="dinner")
    hass.call_action("media_player.media_next_track", lounge)
    wait_until(lambda: mpd.get_current_uri() != "jazz/amber-morning.flac")
    hass.call_action("media_player.media_pause", lounge)
    hass.wait_for_entity(lounge, state="paused", volume_level=0.57, source="dinner")
    assert (mpd.get_status()["state"], mpd.get_status()["volume"]) == ("pause", "57")


def restart_components(hass, daemon, mpd, broker):
    daemon.stop()
    hass.wait_for_entity(PLAYER, state="unavailable")
    daemon.start()
    hass.wait_for_entity(CONTEXT, state="dinner")

    hass.stop()
    broker.stop()  # discards the retained messages
    broker.start()
    hass.start().wait_for_entity(PLAYER, state="paused")
    press_button(hass, "play")
    wait_until(lambda: mpd.get_status()["state"] == "play")


@pytest.mark.slow
@pytest.mark.timeout(1800)
@run_in_namespaces(prepare=install_or_skip)
def test_home_assistant_discovers_and_controls_the_room_without_errors(create_daemon, mpd, writable_music, tmp_path):
    Image.new("RGB", (300, 300), "navy").save(writable_music / "jazz" / "cover.jpg")
    write_song(writable_music / "long.flac", {"title": "x" * 20_000})
    mpd.update_database()
    with TlsBroker(tmp_path / "broker") as broker:
        daemon = create_daemon("--room", "lounge", "--mpd", mpd.address, *broker.start().options).start()
        login = {"username": USER, "password": PASSWORD, "certificate": broker.certificate.read_text()}
        with HomeAssistant(tmp_path / "hass", port=broker.port, **login) as hass:
            hass.wait_for_entity("sensor.lounge_jukebox_songs", state="49")
            assert_manual_lists_every_entity(hass)
            exercise_entities(hass, daemon, mpd)
            run_manual_examples(hass, daemon, mpd)
            restart_components(hass, daemon, mpd, broker)
        assert not re.search(
            "^(ERROR|CRITICAL|WARNING:homeassistant.(components.mqtt|helpers.template))", hass.log, re.M
        )
