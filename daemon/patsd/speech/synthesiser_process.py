"""The synthesiser's child process: `python -m patsd.speech.synthesiser_process VOICE RATE`.

It receives texts, and responds to each with a WAV file. On failure, the last line of its output is the cause.
"""

import ctypes
import io
import os
import sys
import wave
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryFile

ESPEAK_MISSING = "eSpeak NG is not installed (on Debian: apt install espeak-ng)"
WORDS_PER_MINUTE = 140  # names are misrecognised at higher rates
WORD_GAP = 2  # in units of about 10 ms; separates a name from the preceding word
_WORD_GAP_PARAMETER = 7  # espeakWORDGAP in speak_lib.h


def is_piper_path(voice: str) -> bool:
    return voice.endswith(".onnx")


def _synthesise_espeak(voice: str, speed: float, texts: Iterator[str]) -> Iterator[bytes]:
    """Render only one text: a reused pyttsx3 engine occasionally cancels its next utterance."""
    import pyttsx3

    try:
        library = ctypes.CDLL("libespeak-ng.so.1")  # the instance that pyttsx3 loads
        engine = pyttsx3.init("espeak")
    except OSError, RuntimeError:
        sys.exit(ESPEAK_MISSING)
    engine.connect("error", lambda **_: sys.exit(f"eSpeak NG has no voice {voice!r}; `espeak-ng --voices` lists them"))
    # The library selects by file name, which differs from the listed language for `en-gb` and `fr-fr`.
    language, separator, variant = voice.partition("+")
    voices = engine.getProperty("voices")
    voice_id = next((item.id for item in voices if language.lower() in map(str.lower, item.languages)), language)
    engine.setProperty("voice", voice_id + separator + variant)
    engine.setProperty("rate", round(WORDS_PER_MINUTE * speed))
    library.espeak_SetParameter(_WORD_GAP_PARAMETER, WORD_GAP, 0)  # pyttsx3 has no property for it
    with TemporaryFile() as wav_file:
        engine.save_to_file(next(texts), f"/proc/self/fd/{wav_file.fileno()}")
        engine.startLoop()  # unlike `runAndWait`, returns only after the file is written
        yield wav_file.read()


def _synthesise_piper(voice: str, speed: float, texts: Iterator[str]) -> Iterator[bytes]:
    model_path = Path(voice)
    if not all(os.access(path, os.R_OK) for path in (model_path, f"{model_path}.json")):
        sys.exit(f"a Piper voice needs the two readable files {model_path} and {model_path}.json")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # by default onnxruntime stores a device id and uploads usage events
    try:
        from piper_tts import PiperVoice, SynthesisConfig
    except ImportError as error:
        sys.exit(f"Piper cannot be imported ({error}); it is installed with patsd on 64-bit Python 3.14")
    try:
        model = PiperVoice.load(model_path)
    except Exception:  # onnxruntime's errors have no narrower base class
        sys.exit(f"the Piper voice {model_path} or its .json file is corrupt; delete or replace both")
    for text in texts:
        buffer = io.BytesIO()
        with wave.open(buffer, "wb") as wav_file:
            model.synthesize_wav(text, wav_file, SynthesisConfig(length_scale=1 / speed))
        yield buffer.getvalue()


def main() -> None:
    voice, rate = sys.argv[1:]
    synthesise = _synthesise_piper if is_piper_path(voice) else _synthesise_espeak
    # pyttsx3 prints to standard output.
    with Connection(0) as connection, redirect_stdout(None), suppress(EOFError, ConnectionError):
        for wav_bytes in synthesise(voice, int(rate) / 100, iter(connection.recv, None)):
            connection.send_bytes(wav_bytes)


if __name__ == "__main__":
    main()
