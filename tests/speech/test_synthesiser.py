"""eSpeak NG in its child process, loudness normalization, and the speech settings."""

import asyncio
import subprocess
from contextlib import suppress
from datetime import time

import numpy as np
import psutil
import pytest

from pats_protocol.verbs.speech import SpeechSettings
from patsd.speech import synthesiser as synthesiser_module
from patsd.speech.overrides import Override, apply_overrides, filter_valid_overrides, is_quiet
from patsd.speech.synthesiser import SpeechError, Synthesiser


def run_with_synthesiser(job, voice="en-us", rate=100):
    async def run_job():
        synthesiser = Synthesiser(voice, rate)
        try:
            return await job(synthesiser)
        finally:
            await synthesiser.close()

    return asyncio.run(run_job())


def render_text(text, **settings):
    return run_with_synthesiser(lambda synthesiser: synthesiser.render_text(text), **settings)


@pytest.mark.parametrize(
    ("text", "equivalent"),
    [("[[h@loU]]", "h@loU"), ("a\x01900Sb\nc", "a 900Sb c"), ('<break time="9s"/>', 'break time="9s"/')],
)
def test_markup_and_phoneme_codes_are_read_as_text(render_audio, text, equivalent):
    assert np.array_equal(render_audio(text).samples, render_audio(equivalent).samples)


def test_leading_dashes_are_not_options(render_audio):
    assert render_audio("--version").duration_s > 0.3


def test_rate_scales_duration(render_audio):
    expected_s = render_audio("Dinner is ready.").duration_s / 1.5
    assert render_text("Dinner is ready.", rate=150).duration_s == pytest.approx(expected_s, rel=0.2)


def test_voices_and_variants_produce_distinct_audio():
    voices = ["en-us", "en-gb", "en-gb+f3", "en-gb-scotland", "fr-fr"]
    assert len({render_text("Tomato water.", voice=voice).samples.tobytes() for voice in voices}) == len(voices)


@pytest.mark.slow
def test_every_listed_voice_renders_audio():
    rows = subprocess.check_output(["espeak-ng", "--voices"], text=True).splitlines()[1:]
    voices = {row.split()[1] for row in rows}
    assert len(voices) > 50
    assert [voice for voice in voices if render_text("Mama mia, 12.", voice=voice).duration_s < 0.1] == []


@pytest.mark.parametrize("lufs", [-30, -18, -10])
def test_loudness_is_normalized(render_audio, lufs):
    samples = render_audio("You are listening to a song by Miles Davis").normalize_loudness(lufs) / 32768
    assert 10 * np.log10(2 * np.mean(samples**2)) == pytest.approx(lufs, abs=1)


def test_hung_process_times_out_and_is_replaced(monkeypatch):
    async def render_twice(synthesiser):
        await synthesiser.render_text("One.")
        for child in psutil.Process().children():
            with suppress(psutil.NoSuchProcess):
                if "patsd.speech.synthesiser_process" in child.cmdline():
                    child.suspend()
        with monkeypatch.context() as patch, pytest.raises(SpeechError, match="did not answer"):
            patch.setattr(synthesiser_module, "ESPEAK_TIMEOUT_S", 0.1)
            await synthesiser.render_text("Two.")
        return await synthesiser.render_text("Two.")

    assert run_with_synthesiser(render_twice).duration_s > 0.1


def test_error_names_missing_synthesiser(monkeypatch, tmp_path):
    with pytest.raises(SpeechError, match="Piper"):
        render_text("One.", voice=f"{tmp_path}/absent.onnx")
    (tmp_path / "libespeak-ng.so.1").touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    with pytest.raises(SpeechError, match="apt install espeak-ng"):
        render_text("One.")


def test_memory_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(synthesiser_module, "MAX_CACHE_BYTES", 40_000)

    async def fill_cache(synthesiser):
        rendered = [await synthesiser.render_text(text) for text in ("Seven.", "Eleven.", "Seventeen.")]
        assert await synthesiser.render_text("Seventeen.") is rendered[-1]
        assert await synthesiser.render_text("Seven.") is not rendered[0]
        assert (await synthesiser.render_text("This text is larger than the whole cache.")).samples.nbytes > 40_000

    run_with_synthesiser(fill_cache)


@pytest.mark.parametrize(
    ("quiet_hours", "expected"),
    [("none", []), ("22:00-7:00", [0, 6, 22]), ("06:00-13:30", [6, 7, 13]), ("7:00-7:00", [])],
)
def test_quiet_hours(quiet_hours, expected):
    assert [hour for hour in (0, 6, 7, 13, 22) if is_quiet(quiet_hours, time(hour))] == expected


def test_override_is_dropped_when_setting_is_reconfigured():
    overrides = {"mode": Override("brief", "every"), "rate": Override(100, 120)}
    configured = SpeechSettings(mode="off")
    settings = apply_overrides(filter_valid_overrides(overrides, configured), configured)
    assert settings == SpeechSettings(mode="off", rate=120)


def test_voice_override_from_previous_default_is_kept():
    overrides = {"voice": Override("en-us", "en-gb-scotland")}
    assert filter_valid_overrides(overrides, SpeechSettings()) == overrides
    assert filter_valid_overrides(overrides, SpeechSettings(voice="en-gb")) == {}
