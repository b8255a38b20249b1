import json
import subprocess
import sys
from contextlib import closing

import pytest
from PIL import Image

from pats_protocol.errors import BadArgument
from patsd.engine import Signal
from patsd.library.formats.csv_writer import write_table
from patsd.service.commands.evaluate import main
from patsd.store.database import DATABASE_FILE_NAME, Database
from patsd.store.history import HistoryStore
from tests.harness.synthetic_library import build_synthetic_library

LIBRARY = build_synthetic_library(400, seed=3)
LOW_ENERGY_URIS = [song.uri for song in LIBRARY if song.get_number("energy") < 0.4]


@pytest.fixture
def table(tmp_path):
    write_table(tmp_path / "songs.csv", LIBRARY)
    return str(tmp_path / "songs.csv")


def write_listeners(tmp_path, fits):
    (tmp_path / "listeners.json").write_text(json.dumps([{"name": "calm", "fits": fits}]))
    return ["--listeners", str(tmp_path / "listeners.json")]


@pytest.mark.slow
def test_table_with_listeners(table, tmp_path, capsys):
    main(
        [
            table,
            *write_listeners(tmp_path, LOW_ENERGY_URIS),
            "--trials",
            "2",
            "--json",
            "--plot",
            str(tmp_path / "plot.png"),
        ]
    )
    results = json.loads(capsys.readouterr().out)
    coverage = {name: metrics["coverage"][-1]["mean"] for name, metrics in results["playlists"].items()}
    assert coverage["random"] == pytest.approx(40 * len(LOW_ENERGY_URIS) / len(LIBRARY), abs=6)
    assert coverage["patsd"] > coverage["random"] + 8
    largest = {name: sizes[-1] for name, sizes in results["trees"].items()}
    assert largest["INFERULE"]["accuracy"]["mean"] > 0.9
    assert largest["ID3-BIN"]["accuracy"]["mean"] > 0.9
    assert largest["INFERULE"]["compactness"]["mean"] < largest["ID3"]["compactness"]["mean"]
    assert Image.open(tmp_path / "plot.png").width > 500


def test_stored_history(table, tmp_path, capsys):
    with closing(Database(tmp_path / DATABASE_FILE_NAME)) as database:
        history = HistoryStore(database)
        history.add_context("late")
        with pytest.raises(BadArgument, match="enough history"):
            main([table, "--state", str(tmp_path)])
        history.add_feedback_batch(
            "late", [Signal(uri, "liked" if uri in LOW_ENERGY_URIS else "rejected") for uri in LIBRARY.uris[::4]], True
        )
    main([table, "--state", str(tmp_path), "--trials", "2"])
    output = capsys.readouterr().out
    assert all(text in output for text in ("Precision", "Coverage", "random", "no swarm", "ID3-BIN", "±"))


@pytest.mark.slow
def test_long_radio_and_preference_change(table, tmp_path, capsys):
    main([table, *write_listeners(tmp_path, LOW_ENERGY_URIS), "--radio"])
    output = capsys.readouterr().out
    assert all(text in output for text in ("first 100 songs", "nearest repeat", "after 30 of their verdicts"))


def test_listener_uris_must_be_in_the_table(table, tmp_path):
    with pytest.raises(BadArgument, match="'calm' names 'nowhere'"):
        main([table, *write_listeners(tmp_path, ["nowhere"])])


def test_malformed_listeners_file_reports_the_expected_format(table, tmp_path):
    with pytest.raises(BadArgument, match=r"expected JSON of the form \[\{"):
        main([table, *write_listeners(tmp_path, 5)])


def test_command_loads_without_matplotlib_and_plot_names_the_extra(tmp_path):
    program = "import runpy, sys; sys.modules['matplotlib'] = None; runpy.run_module('patsd', run_name='__main__')"
    command = [sys.executable, "-c", program, "evaluate", "--plot", tmp_path / "plot.png"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode and "`evaluate` extra" in process.stderr and "Traceback" not in process.stderr
