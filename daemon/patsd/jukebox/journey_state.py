"""A requested journey, as the radio tracks and the session stores it."""

from collections.abc import Container, Iterable
from copy import replace

from msgspec import Struct

from patsd.engine import Curator
from patsd.jukebox.playback_tracker import PlayerChange
from patsd.player.end_reason import EndReason

MIN_HEARD_FRACTION = 0.5


class Journey(Struct, frozen=True):
    uris: list[str]
    """From start to end: the songs that playback has passed, then the planned ones."""
    context: str
    timed: bool
    """Whether its length was given in minutes, which replanning then preserves."""
    direction: str | None = None
    started: list[str] = []
    """The songs that began to play during it, in that order. Includes a user's entries, and excludes rejected songs."""
    skipped: list[str] = []
    """Those of `started` that were skipped before MIN_HEARD_FRACTION of their duration."""

    @property
    def end_uri(self) -> str:
        return self.uris[-1]

    def get_rated_uris(self) -> list[str]:
        """Return the songs that were played. A rating needs two, so fall back to those started, then to the plan."""
        played = [uri for uri in self.started if uri not in self.skipped]
        return next((uris for uris in (played, self.started) if len(uris) > 1), self.uris)

    def record_change(self, change: PlayerChange, has_route: bool) -> Journey:
        """`has_route` is false once the last song has started, after which other songs belong to the radio."""
        journey, ended, started = self, change.before.playing, change.started_entry
        if ended and (change.end_reason is EndReason.SKIPPED or change.is_stalled):
            is_heard = change.listened_s >= MIN_HEARD_FRACTION * (ended.duration_s or 0)
            journey = journey if is_heard else replace(journey, skipped=[*journey.skipped, ended.uri])
        return journey.record_starts([started.uri]) if started and (has_route or started.uri in self.uris) else journey

    def record_starts(self, uris: list[str]) -> Journey:
        skipped = [uri for uri in self.skipped if uri not in uris]
        return replace(self, started=list(dict.fromkeys(self.started + uris)), skipped=skipped)

    def discard_started(self, uris: Container[str]) -> Journey:
        return replace(self, started=[uri for uri in self.started if uri not in uris])

    def replan_route(
        self, curator: Curator, context: str, route: list[str], keep_count: int, excluded_uris: Iterable[str]
    ) -> tuple[Journey, list[str]]:
        """Replace the unplayed `route` after its first `keep_count` songs. Return the new journey and its new route."""
        passed, kept, rest = [uri for uri in self.uris if uri not in route], route[:keep_count], route[keep_count:]
        if rest:
            songs = curator.replan_journey(passed + kept, rest, context, self.timed, excluded_uris, self.direction)
            route = kept + [song.uri for song in songs]
        return replace(self, uris=passed + route, context=context), route
