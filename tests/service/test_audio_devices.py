import pytest

from patsd.service.audio_devices import NULL_OUTPUT, find_output

CARDS = [
    ("Headphones", "bcm2835_headpho", "bcm2835 Headphones", "pcm0p"),
    ("vc4hdmi0", "vc4-hdmi", "vc4-hdmi-0", "pcm0p"),
    ("Webcam", "USB-Audio", "A webcam", "pcm0c"),
    ("D10", "USB-Audio", "Little USB DAC", "pcm0p"),
]


@pytest.fixture
def select_device(tmp_path, monkeypatch):
    """Select a device from a /proc/asound with the first `card_count` of `CARDS`."""
    monkeypatch.delenv("XDG_RUNTIME_DIR", raising=False)

    def select_device(sound_device, card_count):
        lines = []
        for number, (card_id, driver, name, pcm) in enumerate(CARDS[:card_count]):
            (tmp_path / f"card{number}" / pcm).mkdir(parents=True, exist_ok=True)
            lines.append(f"{number:2} [{card_id:15}]: {driver} - {name}\n{'':22}{name} at somewhere\n")
        (tmp_path / "cards").write_text("".join(lines) or "--- no soundcards ---\n")
        output = find_output(sound_device, tmp_path)
        return output and (output.device or output)

    return select_device


def test_default_is_dac_then_alsa_default_then_null(select_device):
    assert [select_device(None, count) for count in (4, 3, 0)] == ["plughw:CARD=D10", "default", NULL_OUTPUT]


@pytest.mark.parametrize("sound_device", ["d10", "usb dac", "hw:CARD=D10,DEV=0", "hw:3,0"])
def test_configured_device_is_selected_only_when_present(select_device, sound_device):
    assert select_device(sound_device, 3) is None
    assert select_device(sound_device, 4) == (sound_device if ":" in sound_device else "plughw:CARD=D10")


@pytest.mark.parametrize("sound_device", ["vc4hdmi0", "hdmi", "1"])
def test_hdmi_card_uses_device_with_iec958_conversion(select_device, sound_device):
    assert select_device(sound_device, 4) == "sysdefault:CARD=vc4hdmi0"
