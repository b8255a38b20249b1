"""Handlers for `say`, `hush` and `speech`."""

from msgspec.structs import asdict

from pats_protocol.verbs import speech as verbs
from pats_protocol.verbs.verb import TextResult
from patsd.control.mqtt_client import MqttClient
from patsd.jukebox.controllers.speech import SpeechController


class SpeechHandler:
    def __init__(self, speech: SpeechController, mqtt: MqttClient) -> None:
        self._speech, self._mqtt = speech, mqtt
        mqtt.publish_retained(mqtt.topics.speech, speech.get_settings())

    async def handle_say(self, command: verbs.Say) -> verbs.SayResult:
        text, utterance = await self._speech.speak_request(command)
        return verbs.SayResult(utterance is not None, round(utterance.duration_s, 2) if utterance else 0, text=text)

    async def handle_hush(self, command: verbs.Hush) -> TextResult:
        await self._speech.stop_speech(command.hold)
        return TextResult(text="Hushed.")

    async def handle_speech(self, command: verbs.Speech) -> verbs.SpeechSettings:
        if changes := {name: value for name, value in asdict(command).items() if value is not None}:
            await self._speech.update_settings(changes)
            self._mqtt.publish_retained(self._mqtt.topics.speech, self._speech.get_settings())
        return self._speech.get_settings()
