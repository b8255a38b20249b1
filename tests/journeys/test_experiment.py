"""The thesis's experiment, and `patsd evaluate` on playlists."""

import json

import numpy as np
import pytest

from pats_protocol.errors import BadArgument
from patsd import Library
from patsd.engine.journeys import Rating
from patsd.evaluation import journey_baselines as baselines
from patsd.evaluation.journey_datasets import build_datasets
from patsd.evaluation.journeys import ClassifierMetrics, compare_methods
from patsd.service.commands import evaluate
from tests.harness.synthetic_library import build_synthetic_library

LIBRARY = build_synthetic_library(600, seed=3)
STYLE_URIS = np.array(LIBRARY.uris)[LIBRARY.numeric_columns["_style"] == 1]
GOOD_PLAYLISTS = [np.random.default_rng(seed).choice(STYLE_URIS, 10, replace=False).tolist() for seed in range(12)]


def test_thesis_features_match_the_formula():
    z_scores = np.array([[0.0, 1.0], [3.0, 2.0], [1.0, 1.0], [2.0, 1.0]])
    assert baselines.compute_thesis_features(z_scores, np.array([[0, 1, 2, 3]]))[0] == pytest.approx(
        [6 / (4 * 2), 2 / (4 * 1e-3)]
    )


def test_metrics_follow_from_the_confusion_matrix():
    pairs = [(True, True)] * 18 + [(True, False)] * 7 + [(False, True)] * 2 + [(False, False)] * 23
    assert ClassifierMetrics.from_predictions(pairs) == ClassifierMetrics(0.82, 0.9, 0.72, [[18, 7], [2, 23]])


def test_generators_keep_the_constraints_and_maximize_the_score():
    def score_playlists(rows):
        return (rows.mean(1) / 200) ** 8

    run, rng = np.arange(10), np.random.default_rng(0)
    shuffle = baselines.sample_playlists(run, 200, 1, rng)[0]
    playlists = [
        shuffle,
        *(
            search(run, 200, score_playlists, rng)
            for search in (baselines.run_random_search, baselines.run_genetic_search)
        ),
    ]
    assert all((songs[0], songs[-1], len(set(songs))) == (0, 9, 10) for songs in playlists)
    assert playlists[0].mean() < playlists[1].mean() < playlists[2].mean()


def test_long_playlists_are_split_and_bad_runs_are_padded():
    ratings = {
        "long": [Rating(LIBRARY.uris[:120], True), Rating(GOOD_PLAYLISTS[0], False)],
        "short": [Rating(GOOD_PLAYLISTS[0], True)],
    }
    (dataset,) = build_datasets(LIBRARY, ratings)
    assert (dataset.context, len(dataset.good_runs), len(dataset.bad_runs)) == ("long", 12, 12)
    with pytest.raises(BadArgument, match="10 are required"):
        build_datasets(LIBRARY, {"short": ratings["short"]})


def test_patsd_outperforms_the_baselines_on_a_single_style():
    datasets = build_datasets(LIBRARY, {"style": [Rating(uris, True) for uris in GOOD_PLAYLISTS]})
    results = compare_methods(LIBRARY, datasets, 2, {"style": STYLE_URIS.tolist()})
    assert results.classifiers["patsd"].accuracy > max(0.9, results.classifiers["thesis"].accuracy)
    patsd_metrics = results.generators.pop("patsd")
    assert list(results.generators) == ["shuffle", "randomised search", "genetic"]
    assert all(patsd_metrics.precision.mean > other.precision.mean for other in results.generators.values())


def test_thesis_methods_are_skipped_without_numeric_features():
    tags = Library.from_columns(LIBRARY.index, {}, LIBRARY.categorical_columns)
    results = compare_methods(
        tags, build_datasets(tags, {"style": [Rating(uris, True) for uris in GOOD_PLAYLISTS]}), 1, {}
    )
    assert (list(results.classifiers), list(results.generators)) == (["patsd"], ["shuffle", "patsd"])


def test_command_reads_a_table_and_playlists(tmp_path, capsys):
    table, path = tmp_path / "songs.csv", tmp_path / "playlists.json"
    table.write_text("uri,tempo\n" + "".join(f"s{n},{60 + n}\n" for n in range(120)))
    runs = [[f"s{n}" for n in range(start, start + 10)] for start in range(0, 100, 10)]
    path.write_text(json.dumps({"rising": {"good": runs, "bad": [["s0", "s99", "s5"]]}}))
    arguments = [str(table), "--playlists", str(path), "--trials", "1"]
    evaluate.main([*arguments, "--json"])
    assert np.sum(json.loads(capsys.readouterr().out)["classifiers"]["thesis"]["confusion"], 1).tolist() == [10, 10]
    evaluate.main(arguments)
    assert "randomised search" in capsys.readouterr().out
    for text, message in (("[", "cannot read"), ('{"a": {"good": [["s0", "gone"]]}}', "'gone'"), ("{}", "enough")):
        path.write_text(text)
        with pytest.raises(BadArgument, match=message):
            evaluate.main(arguments)
