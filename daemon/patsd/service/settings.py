"""Every setting, defined once. A field gives the flag, the `PATSD_*` variable and the key in the TOML file."""

import socket
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from pats_protocol.connection_config import get_default_state_directory
from pats_protocol.fields import describe_field
from pats_protocol.verbs.speech import (
    LEVEL,
    MODE,
    QUIET_HOURS,
    RATE,
    VOICE,
    Level,
    QuietHours,
    Rate,
    SpeechMode,
    SpeechSettings,
    Voice,
)
from patsd.model_files import get_default_model_directory

Text = Annotated[str, Meta(min_length=1, pattern=r"^[^\x00-\x1f]*\Z", title="one line of text")]
Port = Annotated[int, Meta(ge=1, le=65535)]
_SPEECH = SpeechSettings()


class Settings(Struct, frozen=True, kw_only=True):
    music: Annotated[
        Path | None,
        describe_field("the music folder; alone it starts a private MPD, with --mpd it says where the files are"),
    ] = None
    mpd: Annotated[Text | None, describe_field("your own MPD, as HOST:PORT or a socket")] = None
    mpd_password_file: Annotated[Path | None, describe_field("holds MPD's password (or set PATSD_MPD_PASSWORD)")] = None
    mpd_port: Annotated[
        Port | None, describe_field("also open the private MPD on this TCP port, which needs a password")
    ] = None
    sound_device: Annotated[
        Text | None,
        describe_field("where the private MPD plays: a card's name, an ALSA device, `pulse`, or `null` for silence"),
    ] = None
    broker: Annotated[Text | None, describe_field("your own broker, as mqtt[s]://[USER@]HOST:PORT")] = None
    broker_password_file: Annotated[
        Path | None, describe_field("holds its password (or set PATSD_BROKER_PASSWORD)")
    ] = None
    broker_ca_file: Annotated[Path | None, describe_field("the certificate to trust for mqtts://")] = None
    home_assistant: Annotated[
        str,
        Meta(pattern=r"^[\w-]+(?:/[\w-]+)*\Z", max_length=100, title="a topic prefix such as homeassistant, or off"),
        describe_field("Home Assistant's discovery prefix, or `off`"),
    ] = "homeassistant"
    broker_port: Annotated[Port, describe_field("the private broker's port")] = 8781
    panel_port: Annotated[Port, describe_field("the touch panel's port")] = 8780
    room: Annotated[
        Text,
        Meta(max_length=60, title="one line of 1 to 60 characters"),
        describe_field("this jukebox's name (default: the host's)"),
    ] = field(default_factory=socket.gethostname)
    listen: Annotated[
        Text | None,
        describe_field("the IP address to listen on (default: all); 127.0.0.1 keeps everything on this machine"),
    ] = None
    radio_hours: Annotated[
        float,
        Meta(ge=0, le=10_000),
        describe_field("radio runs out after this long without a human action; 0 is never"),
    ] = 6
    loudness_normalization: Annotated[
        Literal["on", "off"] | None,
        describe_field("play all songs equally loud, with MPD's mixer (default: `on`, but `off` on your own MPD)"),
    ] = None
    crossfade: Annotated[
        int, Meta(ge=0, le=15), describe_field("seconds by which radio songs overlap; 0 leaves MPD's setting alone")
    ] = 0
    musicbrainz: Annotated[
        str,
        Meta(pattern=r"^https?://[!-~]+\Z", title="an http or https URL"),
        describe_field("the server that `lookup` asks, if you have a mirror"),
    ] = "https://musicbrainz.org"
    speech: Annotated[SpeechMode | None, MODE, describe_field("(default: `brief`, but `off` on your own MPD)")] = None
    speech_voice: Annotated[Voice, VOICE] = _SPEECH.voice
    speech_rate: Annotated[Rate, RATE] = _SPEECH.rate
    speech_level: Annotated[Level, LEVEL] = _SPEECH.level
    speech_port: Annotated[
        Port | None, describe_field("where your own MPD fetches speech (default: any free port)")
    ] = None
    quiet_hours: Annotated[QuietHours, QUIET_HOURS] = _SPEECH.quiet_hours
    model_directory: Annotated[
        Path, describe_field("where downloaded models are kept (default: ~/.cache/patsd/models)")
    ] = field(default_factory=get_default_model_directory)
    embedding: Annotated[
        Literal["on", "off"], describe_field("also analyse songs with the pretrained music model, a 29 MB download")
    ] = "on"
    state: Annotated[Path, describe_field("where patsd keeps what it knows (default: ~/.local/state/patsd)")] = field(
        default_factory=get_default_state_directory
    )
    config: Annotated[Path | None, describe_field("a TOML file of settings (default: ~/.config/patsd/patsd.toml)")] = (
        None
    )
    verbose: Annotated[bool, describe_field("log more")] = False
