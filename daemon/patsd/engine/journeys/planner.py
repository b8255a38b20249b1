"""Validates a journey request and generates its songs (thesis sections 3.2 and 3.5)."""

from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np

from pats_protocol.errors import BadArgument, PatsError
from patsd.engine.arrays import NO_INDICES, FloatArray, IndexArray, get_top_indices
from patsd.engine.journeys.beam_search import DURATION_TOLERANCE_S
from patsd.engine.journeys.endpoints import select_end_song, select_start_song
from patsd.engine.journeys.metric_space import MetricSpace
from patsd.engine.journeys.route_search import JourneyContext, RouteSearch
from patsd.engine.journeys.slope import Slope
from patsd.library.hashing import Hashes

DEFAULT_LENGTH, MAX_LENGTH = 10, 200
MAX_DURATION_ATTEMPTS = 4
GOODNESS_WEIGHT = 2.0


@dataclass(frozen=True)
class JourneyLength:
    """In songs or in minutes, including the endpoints. DEFAULT_LENGTH applies if both are None."""

    length: int | None = None
    minutes: float | None = None

    def __post_init__(self) -> None:
        length, minutes = self.length, self.minutes
        if length is not None and minutes is not None:
            raise BadArgument("a journey takes `length` or `minutes`, not both")
        if length is not None and not (isinstance(length, Integral) and 2 <= length <= MAX_LENGTH):
            raise BadArgument(f"length must be an integer from 2 to {MAX_LENGTH}, not {length!r}")
        if minutes is not None and not (isinstance(minutes, Real) and 0 < minutes < np.inf):
            raise BadArgument(f"minutes must be a number above 0, not {minutes!r}")


def validate_journey_songs(uris: list[str], is_banned: list[bool]) -> None:
    if len(uris) > MAX_LENGTH:
        raise BadArgument(f"a journey has at most {MAX_LENGTH} songs, not {len(uris)}")
    for index, uri in enumerate(uris):
        if is_banned[index]:
            raise BadArgument(f"{uri!r} is banned, so it cannot be in a journey")
        if uri in uris[:index]:
            raise BadArgument(f"a journey has no song twice, but {uri!r} is given twice")


class JourneyPlanner:
    """Deterministic, so that a previewed journey equals the one that is played."""

    def __init__(self, space: MetricSpace, version_hashes: Hashes) -> None:
        self.space, self._version_hashes = space, version_hashes

    def plan_journey(self, context: JourneyContext, direction: str | None, length: JourneyLength) -> IndexArray:
        """Return song indices, with the endpoints. `direction` selects the end, and the start if none is given.

        A journey with a direction is shorter than `length` if too few songs are monotonic in energy.
        """
        endpoints, library = context.endpoint_indices, self.space.features.library
        if (len(endpoints) == 2) == (direction is not None):
            raise BadArgument("a journey needs either a last song or a direction, `down` or `up`")
        validate_journey_songs([library.uris[index] for index in endpoints], context.banned_mask[endpoints].tolist())
        slope = None if direction is None else Slope(library, direction)
        if slope and "energy" not in self.space.features.numeric_names:
            message = f"winding {direction} goes by energy, but too few songs have been analysed; give a last song"
            raise PatsError(message, "not_analysed")
        if slope and not len(endpoints):
            context = replace(context, endpoint_indices=np.array([select_start_song(context, slope)]))
        prefix, end = context.endpoint_indices[:1], int(context.endpoint_indices[-1])
        count = self._estimate_intermediate_count(context, length)
        if slope:
            if (selected_end := select_end_song(self.space, context, slope, prefix, count)) is None:
                return prefix
            end, context = selected_end, context.with_slope(slope, prefix[0], selected_end)
        max_count = min(len(context.get_eligible_indices(prefix, end)), MAX_LENGTH - 2)
        if length.minutes is None:
            search = RouteSearch(self.space, self._version_hashes, context, prefix, end, count)
            routes, costs = search.find_routes(min(count, max_count), None)
        else:
            routes, costs = self._search_by_duration(context, prefix, end, max_count, length.minutes)
        routes = np.column_stack([prefix.repeat(len(routes)), routes])
        if context.ratings:
            costs = costs - GOODNESS_WEIGHT * context.ratings.classifier.predict_goodness(list(routes))
        return np.asarray(routes[costs.argmin()])

    def replan_remainder(
        self, context: JourneyContext, prefix: IndexArray, planned: IndexArray, timed: bool, direction: str | None
    ) -> IndexArray:
        """Return replacements for `planned`, the songs between `prefix` and the end, then the end; fewer if needed.

        With `direction`, an end that is no longer eligible is replaced too. `timed` preserves the duration.
        The classifier is not used, because importing it could delay playback.
        """
        end, durations_s = int(context.endpoint_indices[-1]), self.space.durations_s
        prefix, total_s = prefix if len(prefix) else np.append(planned, end)[:1], durations_s[[*planned, end]].sum()
        if direction is not None:
            slope = Slope(self.space.features.library, direction)
            if not (context.eligible_mask[end] and slope.get_range_mask(prefix[-1])[end]):
                if (selected_end := select_end_song(self.space, context, slope, prefix, len(planned))) is None:
                    return NO_INDICES
                end = selected_end
            context = context.with_slope(slope, prefix[-1], end)
        count = min(len(planned), len(context.get_eligible_indices(prefix, end)))
        search = RouteSearch(self.space, self._version_hashes, context, prefix, end, count)
        return np.asarray(search.find_routes(count, float(total_s - durations_s[end]) if timed else None)[0][0])

    def compute_curve(self, uris: list[str]) -> tuple[str, list[float]]:
        """Return the quantity to plot, "energy" if known and otherwise "progress", and its values from 0 to 1."""
        library = self.space.features.library
        song_indices = np.array([library.get_song_index(uri) for uri in uris])
        if np.isfinite(self.space.energy_z_scores[song_indices]).all():
            energies = library.get_numeric_column("energy")
            minimum, maximum = np.nanmin(energies), np.nanmax(energies)
            quantity, values = "energy", (energies[song_indices] - minimum) / (maximum - minimum)
        else:
            positions = np.arange(len(song_indices))
            from_start, to_end = self.space.embed_songs(song_indices).compute_distances(positions[[0, -1]], positions)
            quantity, values = "progress", 0.5 + (from_start - to_end) / (2 * max(from_start[-1] - from_start[0], 1e-3))
            values[[0, -1]] = 0, 1
        return quantity, [round(value, 3) for value in np.clip(values, 0, 1).tolist()]

    def _estimate_intermediate_count(self, context: JourneyContext, length: JourneyLength) -> int:
        """Exact for a length in songs. Raise `BadArgument` if the eligible songs cannot fill `length`."""
        endpoints, durations_s = context.endpoint_indices, self.space.durations_s
        eligible = context.get_eligible_indices(endpoints, endpoints[-1])
        max_length = min(len(endpoints) + len(eligible), MAX_LENGTH)
        if length.minutes is None:
            if length.length and length.length > max_length:
                raise BadArgument(f"a journey of {length.length} songs is too long: only {max_length} are eligible")
            return (length.length or min(DEFAULT_LENGTH, max_length)) - 2
        longest = eligible[get_top_indices(durations_s[eligible], max_length - len(endpoints))]
        max_duration_s = float(durations_s[[*endpoints, *longest]].sum())
        if 60 * length.minutes > max_duration_s + DURATION_TOLERANCE_S:
            raise BadArgument(
                f"a journey of {length.minutes:g} minutes is too long: with at most {max_length} songs, "
                f"it could last {max_duration_s / 60:.0f} minutes"
            )
        median_s = float(np.median(durations_s[self.space.background_indices]))
        return int(np.clip(60 * length.minutes / median_s - 2, 0, MAX_LENGTH - 2))

    def _search_by_duration(
        self, context: JourneyContext, prefix: IndexArray, end: int, max_count: int, minutes: float
    ) -> tuple[IndexArray, FloatArray]:
        """Estimate the number of intermediate songs, and adjust it until the duration is within tolerance."""
        durations_s = self.space.durations_s
        target_s = 60 * minutes - float(durations_s[[prefix[-1], end]].sum())
        search = RouteSearch(self.space, self._version_hashes, context, prefix, end, max_count)
        median_s = float(np.median(durations_s[search.song_indices]))
        attempts = {0: (abs(target_s), search.find_routes(0, None))}
        count = int(np.clip(round(target_s / median_s), min(1, max_count), max_count))
        while count not in attempts and len(attempts) <= MAX_DURATION_ATTEMPTS and target_s > 0:
            routes, costs = search.find_routes(count, target_s)
            deficit_s = target_s - float(durations_s[routes[0, :-1]].sum())
            attempts[count] = abs(deficit_s), (routes, costs)
            if abs(deficit_s) > DURATION_TOLERANCE_S:
                adjustment = np.copysign(np.ceil(abs(deficit_s) * count / (target_s - deficit_s)), deficit_s)
                count = int(np.clip(count + adjustment, 0, max_count))
        return min(attempts.values(), key=lambda attempt: attempt[0])[1]
