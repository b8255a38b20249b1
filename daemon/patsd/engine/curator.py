"""The engine's facade: validates arguments, converts between URIs and song indices, and delegates."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from pats_protocol.errors import BadArgument, UnknownSong
from patsd.engine.arrays import NO_INDICES, BoolArray, IndexArray, drop_duplicates
from patsd.engine.blas_threads import limit_blas_threads
from patsd.engine.context_model import ContextModel
from patsd.engine.explanation import rule_summary, score_attribution
from patsd.engine.features.feature_matrix import FeatureMatrix
from patsd.engine.journeys import Ceiling, JourneyLength, JourneyPlanner, MetricSpace, Rating, Ratings
from patsd.engine.models.covariance import CovarianceKernel
from patsd.engine.models.feedback import Signal, build_verdict_signals
from patsd.engine.models.ranker import AblationConfig, Ranker
from patsd.engine.models.style_similarity import StyleSimilarity
from patsd.engine.selection.attribute_query import AttributeIndex
from patsd.engine.selection.diversity import DiversityRules
from patsd.engine.selection.filters import Limits, SongFilter
from patsd.engine.selection.selector import MAX_SOURCES, SelectionRequest, Selector, sample_seed
from patsd.engine.selection.stations import Station, StationIndex, sample_typical_songs
from patsd.engine.swarm.simulation import Swarm
from patsd.engine.swarm.visualization import MAX_VIEW_PARTICLES, ParticleView, build_view
from patsd.library import Library, Song

MAX_PLAYLIST_LENGTH = 500
MAX_TRACKED_PICKS = 2000
NO_ABLATION = AblationConfig()


class Curator:
    """Recommends songs from one immutable library. Deterministic given `seed`; starts no thread and does no I/O.

    A `theme` is a station name or an attribute query, such as "calm piano".
    """

    @limit_blas_threads()
    def __init__(self, library: Library, seed: int = 0, ablation: AblationConfig = NO_ABLATION) -> None:
        self.library, self.features, self._ablation = library, FeatureMatrix(library), ablation
        kernel, self._filter = CovarianceKernel(self.features), SongFilter(library)
        self.diversity, self.swarm = DiversityRules(style := StyleSimilarity(kernel)), Swarm(self.features, seed)
        self.planner = JourneyPlanner(space := MetricSpace(kernel), self.diversity.version_hashes)
        self._attribute_index = AttributeIndex(library)
        self._stations = StationIndex(self.swarm, self._attribute_index)
        self._selector = Selector(self.swarm, self.diversity, ablation.use_swarm, seed)
        create_model = partial(ContextModel, style, self._filter, Ratings(space), ablation)
        self._contexts: dict[str, ContextModel] = defaultdict(create_model)
        self._active_context, self._rng = "default", np.random.default_rng(seed)
        self._seed_by_pick: dict[tuple[str, str], str] = {}
        """The URI of the nearest seed, by context and URI of a recommended song, oldest first."""

    def inherit_state(self, previous: Curator) -> None:
        """Copy the swarm (by URI), station names, active context and recent picks. `previous` stays valid."""
        self.swarm.inherit_state(previous.swarm)
        self._stations.inherit_names(previous._stations)
        self._active_context, self._seed_by_pick = previous._active_context, dict(previous._seed_by_pick)

    @property
    def is_settled(self) -> bool:
        return self.swarm.is_settled

    @limit_blas_threads()
    def settle(self) -> None:
        self.activate_context(self._active_context)
        self.swarm.run_until_settled()

    def step_swarm(self, encounters: int) -> None:
        self.activate_context(self._active_context)
        self.swarm.run_encounters(encounters)

    def activate_context(self, context: str) -> None:
        """Run the swarm under the weights of `context`. `judge` and song selection call this implicitly."""
        self._active_context = context
        if self._ablation.use_rules:
            examples, tree = self._contexts[context].fitted_models
            self.swarm.apply_tree(tree, examples.song_indices[examples.is_liked][-MAX_SOURCES:])

    def get_flock(self, uri: str) -> list[Song]:
        """Return the flock that contains `uri`, root first."""
        return self._get_songs(self.swarm.get_flock(self.library.get_song_index(uri)))

    def get_swarm_view(self, around: str | None = None, limit: int = 200) -> list[ParticleView]:
        _validate_count("limit", limit, MAX_VIEW_PARTICLES)
        return build_view(self.swarm, None if around is None else self.library.get_song_index(around), limit)

    @limit_blas_threads()
    def judge(self, context: str, liked: Iterable[str] = (), rejected: Iterable[str] = ()) -> None:
        """Record verdicts on URIs. A verdict replaces any previous one on the same song."""
        likes, rejections = self._validate_uris(liked), self._validate_uris(rejected)
        if conflicts := set(likes) & set(rejections):
            raise BadArgument(f"{min(conflicts)!r} is both liked and rejected")
        self.add_signals(context, build_verdict_signals(likes, rejections))
        self.activate_context(context)

    def add_signals(self, context: str, signals: Iterable[Signal]) -> None:
        """Append `signals`, oldest first. Unknown URIs are ignored."""
        self._contexts[context].add_signals(self.attach_seeds(context, signals))

    def attach_seeds(self, context: str, signals: Iterable[Signal]) -> list[Signal]:
        """Return `signals` with `seed` set for the songs that were recently recommended in `context`."""
        return [Signal(uri, kind, seed or self._seed_by_pick.get((context, uri))) for uri, kind, seed in signals]

    def replace_signals(self, context: str, signals: Iterable[Signal]) -> None:
        self._contexts[context].add_signals(signals, replace=True)

    def delete_context(self, context: str) -> None:
        self._contexts.pop(context, None)

    def set_limits(self, context: str, limits: Limits) -> None:
        self._contexts[context].set_limits(limits)

    def count_songs_within(self, limits: Limits) -> int:
        return int(np.count_nonzero(self._filter.get_allowed_mask(self._filter.evaluate_limits(limits))))

    def set_bans(self, songs: Iterable[str] = (), artists: Iterable[str] = (), folders: Iterable[str] = ()) -> None:
        """Replace the bans, which apply to every context."""
        self._filter.set_bans(songs, artists, folders)

    def is_banned(self, uri: str) -> bool:
        return uri in self.library and bool(self._filter.banned_mask[self.library.index[uri]])

    @limit_blas_threads()
    def playlist(
        self, seeds: str | Sequence[str], context: str = "default", length: int = 11, theme: str = ""
    ) -> list[Song]:
        """Return `seeds`, then recommendations. The result is shorter than `length` only if no allowed song remains."""
        if not len(indices := drop_duplicates(self._get_indices(seeds))):
            raise BadArgument("seeds must contain at least one song")
        _validate_count("length", length, MAX_PLAYLIST_LENGTH)
        mask = self.get_allowed_mask(context, indices)
        mask[indices] = False
        picks = self._select_songs(indices, context, indices, min(length - len(indices), int(mask.sum())), mask, theme)
        return self._get_songs([*indices, *picks][:length])

    @limit_blas_threads()
    def select_next_songs(
        self,
        seeds: Sequence[str],
        context: str,
        before: Sequence[str],
        count: int,
        avoid: Iterable[str] = (),
        theme: str = "",
        ceiling: Ceiling | None = None,
        smooth_loudness: bool = False,
    ) -> list[Song]:
        """Return `count` songs to follow `before`, the played and queued URIs in order. Unknown URIs are ignored.

        With `smooth_loudness`, songs that differ little in loudness from their predecessors are preferred.
        """
        _validate_count("count", count, MAX_PLAYLIST_LENGTH, minimum=0)
        mask = self.get_allowed_mask(context, self._find_indices(seeds))
        mask[self._find_indices(avoid)] = False
        mask = ceiling.restrict_mask(self.library, mask) if ceiling else mask
        indices, preceding = self._find_usable_seeds(context, seeds), self._find_indices(before)[-MAX_PLAYLIST_LENGTH:]
        return self._get_songs(self._select_songs(indices, context, preceding, count, mask, theme, smooth_loudness))

    @limit_blas_threads()
    def select_seed(self, context: str) -> Song:
        """Sample a song from the likes of `context`, or from the whole library if it has none."""
        if not (mask := self.get_allowed_mask(context)).any():
            raise UnknownSong(f"no song in the library may play in {context!r}")
        index = sample_seed(self.get_ranker(context), mask, self._rng)
        return self.library.get_song(self.diversity.find_first_movement(index, mask))

    def select_theme_seeds(self, theme: str, context: str = "default") -> list[str]:
        """Return the URIs of typical songs of `theme`. Empty if it does not parse, or matches no allowed song."""
        if (mask := self.get_theme_mask(theme)) is None:
            return []
        mask = self._contexts[context].get_allowed_mask(theme_mask=mask)
        seeds = sample_typical_songs(self.swarm, mask, self._rng)
        return [self.library.uris[self.diversity.find_first_movement(index, mask)] for index in seeds]

    def get_theme_mask(self, theme: str) -> BoolArray | None:
        """Return None if `theme` does not parse or matches no song. The mask is shared: do not modify it."""
        return self._attribute_index.match_query(theme)

    @limit_blas_threads()
    def get_stations(self, search: bool = True) -> list[Station]:
        """Return the stations by name. With `search`, first run a pending search, which may use another thread."""
        return self._stations.get_stations(
            self._filter.get_allowed_mask(self._filter.evaluate_limits(Limits())), search
        )

    @property
    def needs_station_search(self) -> bool:
        return self._stations.needs_search

    def rate(self, context: str, uris: Iterable[str], good: bool = True) -> None:
        """Rate an ordered playlist. The songs of a good one become implicit feedback; no verdict is recorded."""
        rating = Rating([self.library.uris[index] for index in self._get_playlist_indices(uris)], good)
        self._contexts[context].set_ratings(self.get_ratings(context).with_ratings([rating]))

    def replace_ratings(self, context: str, ratings: Iterable[Rating]) -> None:
        """`ratings` are oldest first. Unknown URIs are ignored."""
        self._contexts[context].set_ratings(Ratings(self.planner.space).with_ratings(ratings))

    def get_ratings(self, context: str) -> Ratings:
        return self._contexts[context].ratings

    @limit_blas_threads()
    def goodness(self, context: str, uris: Iterable[str]) -> float:
        """Return the probability that the playlist would be rated good."""
        indices = self._get_playlist_indices(uris)
        return float(self.get_ratings(context).classifier.predict_goodness([indices])[0])

    @limit_blas_threads()
    def journey(
        self,
        start: str | None = None,
        end: str | None = None,
        context: str = "default",
        length: int | None = None,
        minutes: float | None = None,
        direction: str | None = None,
    ) -> list[Song]:
        """Plan from `start` to `end`, or "down" or "up" in energy. Ten songs, unless `length` or `minutes` is given."""
        if start is None and end is not None:
            raise BadArgument("a journey with an `end` needs a `start`")
        endpoints = self._get_indices(uri for uri in (start, end) if uri is not None)
        state = self._contexts[context].build_journey_context(endpoints)
        return self._get_songs(self.planner.plan_journey(state, direction, JourneyLength(length, minutes)))

    @limit_blas_threads()
    def replan_journey(
        self,
        before: Sequence[str],
        rest: Sequence[str],
        context: str,
        keep_time: bool,
        avoid: Iterable[str] = (),
        direction: str | None = None,
    ) -> list[Song]:
        """Replace `rest` at equal length and, if `keep_time`, duration. Only `direction` may replace its end."""
        end, preceding, planned = self._get_indices(rest[-1]), self._find_indices(before), self._find_indices(rest[:-1])
        state = self._contexts[context].build_journey_context(end, self._find_indices(avoid))
        return self._get_songs(self.planner.replan_remainder(state, preceding, planned, keep_time, direction))

    @limit_blas_threads()
    def explain_song(
        self,
        uri: str,
        context: str = "default",
        seeds: Sequence[str] = (),
        theme: str = "",
        is_seed_chosen: bool = True,
    ) -> list[str]:
        """Return at most two reasons for the song's score. `is_seed_chosen` is whether the user picked `seeds[0]`."""
        if (index := self.library.get_song_index(uri)) in self._contexts[context].training_set.rejected_indices:
            return ["you rejected it"]
        if self.is_banned(uri):
            return ["you banned it"]
        ranker, mask = self.get_ranker(context, self._find_usable_seeds(context, seeds)), self.get_theme_mask(theme)
        is_seed_chosen &= not theme and [self.library.uris[seed] for seed in ranker.seed_indices[:1]] == [*seeds[:1]]
        reasons = score_attribution.explain_score(ranker, index, is_seed_chosen)
        return [theme, *reasons[:1]] if mask is not None and mask[index] else reasons

    def get_last_chosen_uri(self, context: str) -> str | None:
        """Return the song of the latest `chosen` signal."""
        index = self._contexts[context].training_set.last_chosen_index
        return None if index is None else self.library.uris[index]

    @limit_blas_threads()
    def summarize_rules(self, context: str = "default") -> rule_summary.RuleSummary:
        return self._contexts[context].get_rule_summary()

    def get_ranker(self, context: str, seeds: IndexArray = NO_INDICES) -> Ranker:
        return self._contexts[context].get_ranker(seeds)

    def get_allowed_mask(self, context: str, seeds: IndexArray = NO_INDICES) -> BoolArray:
        return self._contexts[context].get_allowed_mask(seeds)

    def _select_songs(
        self,
        seeds: IndexArray,
        context: str,
        preceding: IndexArray,
        count: int,
        mask: BoolArray,
        theme: str,
        smooth_loudness: bool = False,
    ) -> list[int]:
        if count <= 0 or not mask.any():
            return []
        self.activate_context(context)
        model, theme_mask = self._contexts[context], self.get_theme_mask(theme)
        recent, theme_mask = model.training_set.recent_indices, mask if theme_mask is None else theme_mask
        request = SelectionRequest(count, preceding, recent, mask, theme_mask, model.limits.adventure, smooth_loudness)
        picks = self._selector.select_songs(ranker := model.get_ranker(seeds), request)
        if ranker.neighborhood:
            uris = self.library.uris
            nearest_seeds = seeds[ranker.neighborhood.compute_proximities(np.array(picks, np.intp)).argmax(1)]
            for pick, seed in zip(picks, nearest_seeds, strict=True):
                self._seed_by_pick.pop(key := (context, uris[pick]), None)
                self._seed_by_pick[key] = uris[seed]
                if len(self._seed_by_pick) > MAX_TRACKED_PICKS:
                    del self._seed_by_pick[next(iter(self._seed_by_pick))]
        return picks

    def _get_indices(self, uris: str | Iterable[str]) -> IndexArray:
        """Raise `UnknownSong` for a URI that is not in the library."""
        return np.fromiter(map(self.library.get_song_index, [uris] if isinstance(uris, str) else uris), np.intp)

    def _find_indices(self, uris: Iterable[str]) -> IndexArray:
        """Skip URIs that are not in the library."""
        return self._get_indices(uri for uri in uris if uri in self.library)

    def _validate_uris(self, uris: Iterable[str]) -> list[str]:
        return [self.library.uris[index] for index in self._get_indices(uris)]

    def _get_playlist_indices(self, uris: Iterable[str]) -> IndexArray:
        if len(indices := self._get_indices(uris)) < 2:
            raise BadArgument(f"a playlist is judged by its transitions, so it needs two songs, not {len(indices)}")
        return indices

    def _find_usable_seeds(self, context: str, seeds: Iterable[str]) -> IndexArray:
        indices = drop_duplicates(self._find_indices(seeds))
        return indices[~np.isin(indices, self._contexts[context].training_set.rejected_indices)]

    def _get_songs(self, indices: IndexArray | list[int]) -> list[Song]:
        return [self.library.get_song(int(index)) for index in indices]


def _validate_count(name: str, count: int, maximum: int, minimum: int = 1) -> None:
    if not isinstance(count, int | np.integer) or not minimum <= count <= maximum:
        raise BadArgument(f"{name} must be a whole number from {minimum} to {maximum}, not {count!r}")
