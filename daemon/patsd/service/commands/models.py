"""`patsd models`: download the pretrained models ahead of their first use."""

import asyncio
import os
from contextlib import aclosing

from pats_protocol.errors import PatsError
from pats_protocol.terminal import CommandParser
from pats_protocol.verbs.speech import AUTO_VOICE
from patsd.audio.embedding.installation import MODEL_NAME, install_model
from patsd.jukebox.speech_renderer import SpeechRenderer
from patsd.jukebox.tasks import run_in_thread
from patsd.service.installation import find_settings, switch_to_state_owner
from patsd.service.settings import Settings
from patsd.service.settings_loader import add_setting_flags, read_settings
from patsd.speech.voices import find_piper_limitation


def main(argv: list[str]) -> None:
    description = (
        "Download the music model and the natural voice ahead of their first use. Give it the daemon's options."
    )
    parser = CommandParser(prog="patsd models", description=description)
    add_setting_flags(parser)
    # Only root can prepare the installed service. Any other user prepares their own daemon, even beside the service.
    settings = (find_settings if os.geteuid() == 0 else read_settings)(parser.parse_args(argv))
    switch_to_state_owner(settings.state)
    errors = []
    for prepare_model in (_prepare_music_model, _prepare_voice):
        try:
            print(asyncio.run(prepare_model(settings)), flush=True)
        except PatsError as error:  # the models come from different servers
            errors.append(str(error))
    if errors:
        raise PatsError("; ".join(errors))


async def _prepare_music_model(settings: Settings) -> str:
    if settings.embedding == "off":
        return "The music model is turned off"
    await run_in_thread(lambda: install_model(settings.model_directory))
    return f"The music model {MODEL_NAME} is ready in {settings.model_directory}"


async def _prepare_voice(settings: Settings) -> str:
    voice, model_directory = settings.speech_voice, settings.model_directory
    async with aclosing(SpeechRenderer(voice, settings.speech_rate, model_directory)) as renderer:
        await renderer.download_model()
        await renderer.cache_confirmations()
    if renderer.model:
        return f"The voice {renderer.model.name} is ready in {model_directory}"
    if voice == AUTO_VOICE:
        return f"The voice is eSpeak NG, which needs no download: {find_piper_limitation()}"
    return f"The voice {voice} needs no download"
