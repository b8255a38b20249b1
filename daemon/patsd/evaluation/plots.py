"""Plots experiment results. Requires matplotlib, from the `evaluate` extra."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from patsd.evaluation.estimate import Estimate
from patsd.evaluation.playlists import PLAYLIST_COUNT, VARIANTS, PlaylistMetrics
from patsd.evaluation.trees import TreeResults

_PLAYLIST_LABELS = {"precision": "precision: the fraction that fits", "coverage": "coverage: fitting songs so far"}
_TREE_LABELS = {"accuracy": "accuracy on unseen songs", "compactness": "leaves per training song"}


def save_plot(playlists: dict[str, PlaylistMetrics], trees: TreeResults, path: Path) -> None:
    figure = Figure(figsize=(15, 8.5), layout="constrained")
    *playlist_columns, tree_column = figure.subplots(2, 3).T
    degraded_names = [name for name, variant in VARIANTS.items() if variant.has_degraded_feedback]
    groups = {
        "Ablations": [name for name in playlists if name not in degraded_names],
        "Degraded feedback": ["random", "patsd", *degraded_names],
    }
    for column, (title, names) in zip(playlist_columns, groups.items(), strict=True):
        column[0].set_title(title)
        for axes, (metric, label) in zip(column, _PLAYLIST_LABELS.items(), strict=True):
            series = {name: getattr(playlists[name], metric) for name in names}
            _plot_series(axes, range(1, PLAYLIST_COUNT + 1), series, "playlist", label)
    tree_column[0].set_title("Tree builders")
    for axes, (metric, label) in zip(tree_column, _TREE_LABELS.items(), strict=True):
        series = {name: [getattr(metrics, metric) for metrics in row] for name, row in trees.items()}
        _plot_series(axes, [metrics.training_songs for metrics in trees["ID3"]], series, "training songs", label)
    for _, lower_axes in (*playlist_columns, tree_column):
        lower_axes.legend(frameon=False, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.15))
    figure.savefig(path)


def _plot_series(axes: Axes, x: Sequence[int], series: dict[str, list[Estimate]], x_label: str, y_label: str) -> None:
    for name, estimates in series.items():
        means, errors = [estimate.mean for estimate in estimates], [estimate.error for estimate in estimates]
        axes.errorbar(x, means, errors, label=name, marker="o", capsize=3)
    axes.set(xlabel=x_label, ylabel=y_label, xticks=x)
    axes.spines[["top", "right"]].set_visible(False)
