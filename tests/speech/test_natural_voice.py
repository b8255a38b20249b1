"""The Piper voice: download, selection, disk cache, fallback, diagnosis, and playback through MPD.

The fixture `downloaded_cache` is the only code in the suite that contacts Hugging Face.
"""

import asyncio
import os
import subprocess
import sys
import threading
from contextlib import aclosing
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec

import numpy as np
import pytest

from patsd.jukebox.speech_renderer import SpeechRenderer
from patsd.service.doctor.check_result import CheckContext
from patsd.service.doctor.speech import check_speech
from patsd.service.settings import Settings
from patsd.speech import disk_cache
from patsd.speech.pcm_audio import PcmAudio
from patsd.speech.voices import ESPEAK_VOICE, PIPER_VOICE, parse_piper_name, select_voice
from tests.harness.daemon import build_clean_environment
from tests.harness.polling import wait_until
from tests.speech.audio_capture import RecordedMpd, compute_similarity, find_passages_around_speech, find_speech_spans

requires_piper = pytest.mark.skipif(not find_spec("piper_tts"), reason="Piper has no build for this interpreter")
MODEL = parse_piper_name(PIPER_VOICE)


def build_environment(cache_home, **extra):
    """Undo the harness's choice of voice and model directory."""
    defaults = {"PATSD_SPEECH_VOICE": "", "PATSD_MODEL_DIRECTORY": "", "HF_HUB_OFFLINE": "0"}
    return {**defaults, "XDG_CACHE_HOME": str(cache_home), **extra}


def run_models(home, *options, **extra):
    command = [sys.executable, "-m", "patsd", "models", "--state", home / "state", *options]
    environment = build_clean_environment(home, **build_environment(home / "cache", **extra))
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=280)


def render_text(text, voice, model_directory, instant=False):
    async def run_renderer():
        async with aclosing(SpeechRenderer(voice, 100, model_directory)) as renderer:
            return await renderer.render_text(text, instant)

    return asyncio.run(run_renderer())


def run_check(model_directory):
    settings = Settings(state=model_directory / "state", model_directory=model_directory)
    return [" ".join(result) for result in check_speech(CheckContext(settings))]


@pytest.fixture(scope="module")
def downloaded_cache(tmp_path_factory):
    home = tmp_path_factory.mktemp("voice")
    result = run_models(home)
    assert result.returncode == 0 and PIPER_VOICE in result.stdout, result.stderr
    return home / "cache"


@pytest.fixture
def hub():
    """A local hub that serves `hub.content` as every file, or 404 if that is None."""

    class HubHandler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200 if server.content else 404)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", '"1"')
            self.send_header("Content-Length", len(server.content or b""))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(server.content or b"")

    with HTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.content, server.url = None, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@requires_piper
def test_models_command_writes_only_model_and_confirmations(downloaded_cache):
    assert MODEL.is_installed(downloaded_cache / "patsd" / "models")
    assert list((downloaded_cache / "patsd" / "speech").glob("*.wav"))
    assert {path.name for path in downloaded_cache.iterdir()} <= {"patsd", "huggingface"}  # no telemetry queue
    assert run_models(downloaded_cache.parent, HF_HUB_OFFLINE="1").returncode == 0
    assert run_check(downloaded_cache / "patsd" / "models")[0] == f"ok the voice {PIPER_VOICE} can speak "


@requires_piper
def test_default_voice_confirms_and_speaks_through_mpd(
    downloaded_cache, create_daemon, sweeps, render_audio, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(downloaded_cache))
    # Piper's output is random, so a match proves that the daemon played the cached file.
    expected = render_text("Liked.", "auto", downloaded_cache / "patsd" / "models")
    with RecordedMpd(tmp_path / "mpd", sweeps) as mpd:
        environment = build_environment(downloaded_cache, HF_HUB_OFFLINE="1")
        daemon = create_daemon("--mpd", mpd.start().address, env=environment).start()
        daemon.call("start", song="amber.flac")
        mpd.wait_for_song("amber")
        daemon.call("speech", mode="brief")
        daemon.call("like")
        mpd.wait_for_song("amber", after_speech=True)
        assert compute_similarity(mpd.get_samples(), expected) > 0.9
        assert compute_similarity(mpd.get_samples(), render_audio("Liked.")) < 0.5

        for instant in (False, True):
            mpd.chunks.clear()
            mpd.wait_for_song("amber")
            duration_s = daemon.call("say", text="Dinner is ready.", wait=True, instant=instant)["seconds"]
            mpd.wait_for_song("amber", after_speech=True)
            samples = mpd.get_samples()
            ((start, end),) = find_speech_spans(samples)
            interrupted, resumed = find_passages_around_speech(samples)
            assert (end - start) / expected.sample_rate_hz == pytest.approx(duration_s, abs=0.2)
            assert abs(resumed.from_s - interrupted.to_s) < 0.2
            assert (compute_similarity(samples, render_audio("Dinner is ready.")) > 0.9) == instant


@requires_piper
def test_failed_download_is_one_line_and_nonzero_exit(hub, tmp_path):
    environment = {"HF_ENDPOINT": hub.url, "HF_HUB_ETAG_TIMEOUT": str(10**9)}  # beyond the range of epoll
    result = run_models(tmp_path, "--model-directory", tmp_path / "chosen", **environment)
    assert result.stderr == f"patsd: cannot download the model {PIPER_VOICE}: {hub.url} answered 404 Not Found\n"
    assert result.returncode == 1 and [path.name for path in (tmp_path / "chosen").iterdir()] == [".lock"]
    assert run_check(tmp_path / "chosen")[0].endswith("so eSpeak NG speaks patsd models")


@requires_piper
def test_daemon_logs_failed_download_once_and_uses_espeak(hub, create_daemon, sweeps, render_audio, tmp_path):
    with RecordedMpd(tmp_path / "mpd", sweeps) as mpd:
        environment = build_environment(tmp_path / "cache", HF_ENDPOINT=hub.url)
        daemon = create_daemon("--mpd", mpd.start().address, env=environment).start()
        daemon.call("start", song="amber.flac")
        daemon.call("say", text="One.")
        wait_until(lambda: "cannot download" in daemon.log)
        daemon.call("say", text="Tea time.", wait=True)
        mpd.wait_for_song("amber", after_speech=True)
        assert compute_similarity(mpd.get_samples(), render_audio("Tea time.")) > 0.9
        assert daemon.log.count(hub.url) == 1
        assert daemon.call_expecting_error("speech", voice="en_GB-cori-high")["code"] == "download_failed"
        assert daemon.call("speech", rate=110)["voice"] == "auto"


@requires_piper
def test_background_download_of_corrupt_model_falls_back_to_espeak(hub, create_daemon, mpd, render_audio, tmp_path):
    hub.content = b"not a model"
    environment = build_environment(tmp_path / "cache", HF_ENDPOINT=hub.url)
    daemon = create_daemon("--mpd", mpd.address, "--speech", "brief", env=environment).start()
    wait_until(lambda: "is corrupt" in daemon.log)
    model_directory = tmp_path / "cache" / "patsd" / "models"
    assert [path.read_bytes() for path in MODEL.get_paths(model_directory)] == [hub.content] * 2
    assert np.array_equal(render_text("One.", "auto", model_directory).samples, render_audio("One.").samples)
    piper_result, espeak_result = run_check(model_directory)
    assert piper_result.startswith("FAULT") and "is corrupt" in piper_result and "espeak" not in piper_result
    assert espeak_result.startswith("ok")


@pytest.mark.parametrize(("memory_mb", "expected"), [(430, ESPEAK_VOICE), (906, PIPER_VOICE)])
@requires_piper
def test_auto_voice_depends_on_memory(monkeypatch, memory_mb, expected):
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": memory_mb, "SC_PAGE_SIZE": 1 << 20}.get)
    assert (select_voice("auto"), select_voice("en_GB-cori-high")) == (expected, "en_GB-cori-high")


def test_auto_voice_is_espeak_without_piper(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "piper_tts", None)
    limitation, result = run_check(tmp_path)
    assert "Piper is not installed" in limitation and result == f"ok the voice {ESPEAK_VOICE} can speak "


def test_disk_cache_is_bounded_and_keyed_by_model_and_rate(monkeypatch, tmp_path):
    monkeypatch.setattr(disk_cache, "MAX_CACHE_BYTES", 10_000)
    (model_path := tmp_path / "voice.onnx").write_text("first")
    cache, audio = disk_cache.DiskCache(tmp_path, model_path, 100), PcmAudio(np.full(2000, 999, np.int16), 22050)
    for text in "abc":
        for path in tmp_path.glob("*.wav"):
            os.utime(path, (0, path.stat().st_mtime - 1))
        cache.save_audio(text, audio)
    assert [text for text in "abc" if cache.load_audio(text)] == ["b", "c"]
    assert np.array_equal(cache.load_audio("c").samples, audio.samples)
    assert disk_cache.DiskCache(tmp_path, model_path, 120).load_audio("c") is None
    model_path.write_text("second")
    assert cache.load_audio("c") is None
