"""Input devices and the audio device."""

import os

import pygame
import pytest

from pats_remote.rollers.input.devices import DeviceReader
from pats_remote.rollers.sound_effects import SoundEffects
from tests.harness.polling import wait_until
from tests.rollers.process_harness import FakeTrackball


@pytest.fixture
def recording_reader(tmp_path):
    reports, errors = [], []
    reader = DeviceReader([f"{tmp_path}/event*"], reports.append, errors.append)
    yield reader, reports, errors
    reader.stop_reading()


def test_events_are_grouped_into_reports_and_detaching_releases_buttons(recording_reader, tmp_path):
    reader, reports, errors = recording_reader
    trackball = FakeTrackball(tmp_path / "event3").attach_device()
    (tmp_path / "event-alias").symlink_to(trackball.path)
    reader.start_reading()
    trackball.send_reports({"REL_X": -2, "REL_Y": 5}, {"BTN_LEFT": 1})
    wait_until(lambda: len(reports) == 2)
    trackball.detach_device()
    wait_until(lambda: errors)
    assert reports == [[("REL_X", -2), ("REL_Y", 5)], [("BTN_LEFT", 1)], [("BTN_LEFT", 0)]]


def test_regular_file_is_rejected(recording_reader, tmp_path):
    reader, _, errors = recording_reader
    (tmp_path / "events.txt").write_text("x" * 240)
    reader.start_reading()
    assert "is not an input device" in wait_until(lambda: errors)[0]


def test_permission_error_names_the_input_group(recording_reader, tmp_path, monkeypatch):
    def deny_access(*arguments):
        raise PermissionError

    reader, _, errors = recording_reader
    os.mkfifo(tmp_path / "event0")
    monkeypatch.setattr(os, "open", deny_access)  # CI runs as root, to which file modes do not apply
    reader.start_reading()
    assert "group input" in wait_until(lambda: errors)[0]


@pytest.mark.parametrize("has_audiodev", [False, True])
def test_sound_effects_require_audiodev_on_alsa_if_mpd_is_installed(monkeypatch, has_audiodev):
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    monkeypatch.setattr(pygame.mixer, "get_driver", lambda: "alsa")
    monkeypatch.setenv("AUDIODEV", "null") if has_audiodev else monkeypatch.delenv("AUDIODEV", raising=False)
    SoundEffects(0.5).play_effect("notch", 0)
    assert bool(pygame.mixer.get_init()) == has_audiodev
    pygame.mixer.quit()
