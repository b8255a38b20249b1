"""Prints experiment results as tables."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table

from patsd.evaluation.journey_datasets import FOLD_COUNT
from patsd.evaluation.journeys import JourneyResults
from patsd.evaluation.playlists import PLAYLIST_COUNT, PlaylistMetrics
from patsd.evaluation.radio import ADAPTATION_VERDICT_COUNT, SESSION_LENGTH, WINDOW_SIZE, RadioMetrics
from patsd.evaluation.trees import TreeResults


def print_playlist_results(playlists: dict[str, PlaylistMetrics], trees: TreeResults) -> None:
    header = ["", *(f"playlist {index + 1}" for index in range(PLAYLIST_COUNT))]
    rows = ([name, *(f"{value:.2f}" for value in metrics.precision)] for name, metrics in playlists.items())
    _print_table("Precision: the fraction of a playlist that fits (± standard error)", header, rows)
    rows = ([name, *(f"{value:.1f}" for value in (*m.coverage, m.loss))] for name, m in playlists.items())
    _print_table("Coverage: the cumulative number of distinct songs that fit", [*header, "patsd's lead"], rows)
    header = ["", *(f"{metrics.training_songs} songs" for metrics in trees["ID3"])]
    for metric, note in (("accuracy", "on unseen songs; chance is 0.5"), ("compactness", "leaves per training song")):
        rows = ([name, *(f"{getattr(metrics, metric):.2f}" for metrics in row)] for name, row in trees.items())
        _print_table(f"Tree {metric} by training size ({note})", header, rows)


def print_radio_results(metrics: RadioMetrics) -> None:
    rows = [
        [f"fit, first {WINDOW_SIZE} songs", f"{metrics.first_window:.2f}"],
        [f"fit, last {WINDOW_SIZE} songs", f"{metrics.last_window:.2f}"],
        ["nearest repeat", f"after {metrics.min_repeat_gap} songs" if metrics.min_repeat_gap else "none"],
        ["most played artist", f"{metrics.max_artist_fraction:.1%}"],
        ["fit for another listener, before the change", f"{metrics.before_change:.2f}"],
        [f"after {ADAPTATION_VERDICT_COUNT} of their verdicts", f"{metrics.after_change:.2f}"],
        ["the same in a new context, from their seed", f"{metrics.new_context:.2f}"],
    ]
    _print_table(f"Radio: {SESSION_LENGTH} songs in one context, each judged (± standard error)", ["", ""], rows)


def print_journey_results(results: JourneyResults) -> None:
    header = ["", "accuracy", "precision", "recall", "good as good, as bad", "bad as good, as bad"]
    rows = (
        [name, *(f"{x:.2f}" for x in (m.accuracy, m.precision, m.recall)), *(f"{a}, {b}" for a, b in m.confusion)]
        for name, m in results.classifiers.items()
    )
    _print_table(f"Playlist classification, by {FOLD_COUNT}-fold cross-validation", header, rows)
    header = ["", "fit", "new", "jolt", "goodness", "ms"]
    rows = (
        [name, *(f"{x:.2f}" for x in (m.precision, m.novelty, m.max_distance, m.goodness)), f"{m.cpu_time_ms.mean:.1f}"]
        for name, m in results.generators.items()
    )
    _print_table("Journeys between the endpoints of held-out playlists (± standard error)", header, rows)


def _print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*header, box=None, pad_edge=False, header_style="dim")
    for row in rows:
        table.add_row(*row)
    console = Console(highlight=False, markup=False)
    console.print(title, style="bold")
    console.print(table, "")
