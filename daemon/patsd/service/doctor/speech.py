"""Checks that the configured voice and eSpeak NG can render a text. Downloads nothing."""

import asyncio
from collections.abc import Iterator

from pats_protocol.verbs.speech import AUTO_VOICE
from patsd.service.doctor.check_result import CheckContext, CheckResult, make_fault, make_note, make_ok
from patsd.speech.synthesiser import SpeechError, Synthesiser
from patsd.speech.synthesiser_process import ESPEAK_MISSING, is_piper_path
from patsd.speech.voices import ESPEAK_VOICE, find_piper_limitation, parse_piper_name, resolve_voice, select_voice


def check_speech(context: CheckContext) -> Iterator[CheckResult]:
    setting, model_directory = context.settings.speech_voice, context.settings.model_directory
    name, voice = select_voice(setting), resolve_voice(setting, model_directory)
    if setting == AUTO_VOICE and (limitation := find_piper_limitation()):
        yield make_note(f"the natural voice is not used: {limitation}")
    if (model := parse_piper_name(name)) and not model.is_installed(model_directory):
        yield make_note(f"the voice {name} is not in {model_directory}, so eSpeak NG speaks", "patsd models")
    else:
        yield asyncio.run(_check_voice(name, voice))
    if is_piper_path(voice):
        yield asyncio.run(_check_voice(ESPEAK_VOICE, ESPEAK_VOICE))


async def _check_voice(name: str, voice: str) -> CheckResult:
    synthesiser = Synthesiser(voice, 100)
    try:
        await synthesiser.render_text("Testing")
    except SpeechError as error:
        if ESPEAK_MISSING in str(error):
            return make_fault("eSpeak NG is not installed", "sudo apt install espeak-ng")
        remedy = "correct that and run `patsd models`" if parse_piper_name(name) else "correct that"
        return make_fault(f"the voice {name} {error}", f"{remedy}, or choose another voice with --speech-voice")
    finally:
        await synthesiser.close()
    return make_ok(f"the voice {name} can speak")
