"""Speech verbs and settings."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from pats_protocol.fields import describe_field
from pats_protocol.quiet_hours import QuietHours as QuietHours
from pats_protocol.verbs.verb import SongOrPlaying, TextResult, Verb

MAX_TEXT_LENGTH = 1000
MAX_HOLD_S = 10
AUTO_VOICE = "auto"

SpeechMode = Literal["off", "brief", "every"]
SpeechText = Annotated[str, Meta(min_length=1, max_length=MAX_TEXT_LENGTH)]
HoldSeconds = Annotated[float, Meta(ge=0, le=MAX_HOLD_S)]
Voice = Annotated[
    str,
    Meta(max_length=1000, pattern=r"^(?:[A-Za-z][\w+-]{0,40}|[^\x00-\x1f]+\.onnx)\Z"),
    Meta(title="auto, a voice name such as en-gb, or a path that ends in .onnx"),
]
Rate = Annotated[int, Meta(ge=50, le=200)]
Level = Annotated[float, Meta(ge=-30, le=10)]

MODE = describe_field("`brief` confirms what a remote did; `every` also introduces each song")
VOICE = describe_field(
    "`auto` for the natural voice where it can run; an eSpeak NG voice such as `en-gb`; "
    "or a Piper voice: a name such as `en_GB-cori-high`, or an .onnx file"
)
RATE = describe_field("how fast it speaks, in percent of the usual")
LEVEL = describe_field("how loud it speaks, in decibels above the music")
QUIET_HOURS = describe_field("when nothing is said unasked, such as `22:00-07:00` or `10pm-7am`, or `none`")


class SayResult(TextResult, frozen=True):
    spoken: bool
    seconds: float


class Say(Verb[SayResult], frozen=True):
    """Speak a text through the hi-fi. With none, tell about the song, and more when asked again."""

    text: Annotated[SpeechText | None, describe_field("what to say")] = None
    song: SongOrPlaying = None
    topic: Annotated[
        Literal["name", "why", "context", "problem"] | None,
        describe_field("just the song's name; why it was picked; the active context; or what last went wrong"),
    ] = None
    hold: Annotated[HoldSeconds, describe_field("seconds that the music waits afterwards, for a further `say`")] = 0
    wait: Annotated[bool, describe_field("reply when it has been said, rather than when it begins")] = False
    instant: Annotated[bool, describe_field("use eSpeak NG, which starts at once, in place of a natural voice")] = False


class Hush(Verb[TextResult], frozen=True):
    """Stop speaking, and bring the music back."""

    positional = 0
    hold: Annotated[HoldSeconds, describe_field("seconds that music already held waits for a further `say`")] = 0


class SpeechSettings(Struct, frozen=True):
    """Also the payload of the retained topic `speech`."""

    mode: SpeechMode = "brief"
    voice: str = AUTO_VOICE
    rate: int = 100
    level: float = 0.0
    quiet_hours: str = "none"


class Speech(Verb[SpeechSettings], frozen=True):
    """Show the speech settings, or change and keep them."""

    mode: Annotated[SpeechMode | None, MODE] = None
    voice: Annotated[Voice | None, VOICE] = None
    rate: Annotated[Rate | None, RATE] = None
    level: Annotated[Level | None, LEVEL] = None
    quiet_hours: Annotated[QuietHours | None, QUIET_HOURS] = None
