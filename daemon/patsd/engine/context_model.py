"""The feedback and limits of one context, and the models derived from them."""

from collections.abc import Iterable

from patsd.engine.arrays import NO_INDICES, BoolArray, IndexArray
from patsd.engine.explanation.rule_summary import RuleSummary, summarize_rules
from patsd.engine.journeys import JourneyContext, Ratings
from patsd.engine.models.decision_tree import DecisionTree
from patsd.engine.models.feedback import LIKED, MAX_EXAMPLES, Signal, SignalLog, TrainingSet
from patsd.engine.models.gaussian_process import apply_change_point_discount
from patsd.engine.models.ranker import AblationConfig, FittedModels, Ranker
from patsd.engine.models.seed_neighborhood import SeedNeighborhood
from patsd.engine.models.style_similarity import StyleSimilarity
from patsd.engine.selection.filters import Limits, SongFilter
from patsd.engine.selection.long_tracks import exclude_long_tracks
from patsd.engine.selection.selector import MAX_RECENT_SONGS


class ContextModel:
    """Fits lazily, so that loading many contexts is cheap."""

    def __init__(self, style: StyleSimilarity, songs: SongFilter, ratings: Ratings, ablation: AblationConfig) -> None:
        self._kernel, self._filter, self.ratings, self._ablation = style.kernel, songs, ratings, ablation
        self._style = style
        self._log = SignalLog(style.features.library)
        self._training_set: TrainingSet | None = None
        self._fitted: FittedModels | None = None
        self._summary: tuple[TrainingSet, RuleSummary] | None = None
        self.set_limits(Limits())

    def add_signals(self, signals: Iterable[Signal], replace: bool = False) -> None:
        log = SignalLog(self._kernel.features.library) if replace else self._log
        log.append_signals(signals)
        self._log, self._training_set, self._fitted = log, None, None

    def set_ratings(self, ratings: Ratings) -> None:
        self.ratings, self._training_set, self._fitted = ratings, None, None

    def set_limits(self, limits: Limits) -> None:
        self.limits, self._limit_mask = limits, self._filter.evaluate_limits(limits)
        self._rankers: dict[bool, Ranker] = {}
        """The latest ranker with seeds, and the one without."""

    @property
    def training_set(self) -> TrainingSet:
        if self._training_set is None:
            self._training_set = self._log.build_training_set(self.ratings.positive_indices, self._filter.recording_ids)
        return self._training_set

    @property
    def fitted_models(self) -> FittedModels:
        if self._fitted is None:
            examples = self.training_set.examples.select_top(MAX_EXAMPLES)
            examples = apply_change_point_discount(self._kernel, examples, examples.song_indices)
            self._fitted = FittedModels(examples, DecisionTree(self._kernel.features, examples))
        return self._fitted

    def get_rule_summary(self) -> RuleSummary:
        if self._summary is None or self._summary[0] is not self.training_set:
            self._summary = self.training_set, summarize_rules(self._kernel, self.training_set.examples)
        return self._summary[1]

    def get_ranker(self, seeds: IndexArray = NO_INDICES) -> Ranker:
        fitted, ranker = self.fitted_models, self._rankers.get(has_seeds := bool(len(seeds)))
        if ranker is None or ranker.fitted is not fitted or ranker.seed_indices.tolist() != seeds.tolist():
            neighborhood, examples = None, self.training_set.examples
            if has_seeds:  # the lambda defers the fit without seeds, which is often not needed
                neighborhood = SeedNeighborhood(
                    self._style, seeds, examples, lambda: self.get_ranker().estimate_quantile(seeds)
                )
            ranker = Ranker(self._kernel, fitted, neighborhood, self._ablation, self.limits.adventure)
            self._rankers[has_seeds] = ranker
        return ranker

    def get_allowed_mask(self, seeds: IndexArray = NO_INDICES, theme_mask: BoolArray | None = None) -> BoolArray:
        """Return a new mask without rejected or filtered songs. It includes the content types of `seeds`.

        With `theme_mask`, the result is within it, and includes the content type of most of its songs.
        """
        content_types = self._filter.content_types[seeds].tolist()
        if theme_mask is not None:
            content_types.append(self._filter.find_majority_content_type(theme_mask))
        mask = self._filter.get_allowed_mask(self._limit_mask, content_types)
        mask &= ~self._filter.match_recordings(self.training_set.rejected_indices)
        if theme_mask is not None:
            mask &= theme_mask
        examples = self.training_set.examples
        reference = seeds if len(seeds) or theme_mask is not None else examples.song_indices[examples.kinds == LIKED]
        exclude_long_tracks(self._kernel.features.library, mask, reference)
        return mask

    def build_journey_context(self, endpoints: IndexArray, excluded: IndexArray = NO_INDICES) -> JourneyContext:
        mask, recent = self.get_allowed_mask(endpoints), self.training_set.recent_indices[:MAX_RECENT_SONGS]
        mask[excluded] = False
        return JourneyContext(self.ratings, mask, self._filter.banned_mask, self.get_ranker(), recent, endpoints)
