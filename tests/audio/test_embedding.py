"""The real MSD_musicnn model, which this module downloads once."""

import csv
import io
import json
import shutil
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pytest

from patsd import Library, analyse
from patsd.audio.embedding.installation import (
    MODEL_FILE_NAME,
    WHEEL_FILE_NAME,
    WHEEL_REQUIREMENT,
    install_model,
    is_model_installed,
)
from patsd.audio.embedding.network import Network
from patsd.audio.embedding.spectrogram import PATCH_FRAME_COUNT, compute_log_mel
from patsd.audio.embedding.tags import select_tags
from patsd.library.embeddings import QUANTIZATION_STEP
from patsd.model_files import ModelDownloadError
from patsd.service.commands import analyse as analyse_command
from patsd.service.doctor.analysis import check_music_model
from patsd.service.doctor.check_result import CheckContext
from patsd.service.settings import Settings
from tests.audio.signals import make_arpeggio, make_noise, write_audio
from tests.harness.daemon import build_clean_environment
from tests.harness.polling import wait_until
from tests.harness.servers import MpdServer

OFFLINE_ENVIRONMENT = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "/dev/null", "PIP_CONFIG_FILE": "/dev/null"}
OFFLINE_ERROR = "cannot download the model MSD_musicnn: pip's package index is unreachable"


def run_models(home, **variables):
    command = [sys.executable, "-m", "patsd", "models", "--state", home / "state"]
    environment = build_clean_environment(home, PATSD_EMBEDDING="on", **variables)
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=280)


def run_check(model_directory):
    (result,) = check_music_model(CheckContext(Settings(state=model_directory, model_directory=model_directory)))
    return " ".join(result)


def export_embeddings(daemon):
    rows = csv.DictReader(io.StringIO(daemon.call("export")["csv"]))
    return {row["uri"]: row["_embedding"] for row in rows if row.get("_embedding")}


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    home = tmp_path_factory.mktemp("musicnn")
    result = run_models(home)
    assert result.returncode == 0 and "MSD_musicnn is ready" in result.stdout, result.stderr
    return home / "models"


@pytest.fixture
def offline(monkeypatch):
    for name, value in OFFLINE_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def music_directory(tmp_path):
    (directory := tmp_path / "music").mkdir()
    write_audio(directory / "notes.flac", make_arpeggio(7), codec="flac")
    write_audio(directory / "noise.flac", make_noise(1), codec="flac")  # shorter than a patch
    return directory


@pytest.fixture
def music_mpd(music_directory, tmp_path):
    with MpdServer(tmp_path / "mpd", music_directory) as server:
        yield server.start()


def test_output_matches_tensorflow(model_directory):
    """The expected values are from musicnn 0.1.0's `extractor`, with TensorFlow 1.15.5 and librosa 0.8.1."""
    with np.load(model_directory / MODEL_FILE_NAME) as archive:
        network = Network({name: archive[name] for name in archive if "/" in name})
    samples = np.pad(make_arpeggio(3, 16000).astype(np.float32), 256, "reflect")  # librosa centres its frames
    (embedding,) = network.embed_patches(compute_log_mel(samples)[None, :PATCH_FRAME_COUNT])
    expected_units = [-0.177, 0.15, -0.136, -0.25, 0.849, -0.254, -0.157, -0.49, -0.756, -0.509]
    assert embedding[::20] == pytest.approx(expected_units, abs=0.005)
    expected_probabilities = [0.0182, 0.0172, 0.0437, 0.1227, 0.5371]
    assert network.predict_probabilities(embedding)[:5] == pytest.approx(expected_probabilities, abs=0.001)


def test_analyse_includes_the_embedding_by_default(model_directory, music_directory, monkeypatch, offline):
    monkeypatch.setenv("PATSD_MODEL_DIRECTORY", str(model_directory))
    complete, descriptors = (analyse(music_directory / "notes.flac", **extra) for extra in ({}, {"embedding": False}))
    assert len(complete.embedding) == 200 and "electronic" in complete.predicted_tags
    assert complete.to_row().keys() - descriptors.to_row().keys() == {"_embedding", "predicted_tags"}
    assert complete.to_row().items() > descriptors.to_row().items()


def test_embedding_depends_on_the_sound_and_not_the_encoding(model_directory, music_directory):
    write_audio(music_directory / "notes.wav", [make_arpeggio(7, 48000)] * 2, 48000)
    notes, copy, noise = (
        np.array(analyse(music_directory / name, model_directory=model_directory).embedding)
        for name in ("notes.flac", "notes.wav", "noise.flac")
    )
    assert np.linalg.norm(notes - copy) < 0.1 * np.linalg.norm(notes - noise)


def test_tags_are_selected_by_lift_and_synonyms_are_merged():
    priors = defaultdict(lambda: 0.01, {"rock": 0.2, "jazz": 0.04})
    probabilities = {"80s": 0.9, "electronica": 0.5, "electronic": 0.4, "rock": 0.25, "jazz": 0.15, "punk": 0.09}
    probabilities = defaultdict(float, probabilities, sad=0.05, happy=0.03)
    assert select_tags(probabilities, priors) == ("electronic", "rock", "sad")


def test_offline_analysis_warns_once_and_returns_descriptors(music_directory, tmp_path, offline, caplog):
    for path in music_directory.iterdir():
        assert analyse(path, model_directory=tmp_path / "models") == analyse(path, embedding=False)
    assert caplog.text.count(OFFLINE_ERROR) == 1


def test_failed_download_is_one_line_and_does_not_affect_the_voice(tmp_path):
    result = run_models(tmp_path, **OFFLINE_ENVIRONMENT)
    assert result.returncode == 1 and "needs no download" in result.stdout
    assert result.stderr == f"patsd: {OFFLINE_ERROR}, or does not have {WHEEL_REQUIREMENT}\n"
    assert [path.name for path in (tmp_path / "models").iterdir()] == [".lock"]


def test_wheel_with_another_digest_is_rejected(tmp_path):
    (tmp_path / WHEEL_FILE_NAME).write_bytes(b"truncated")
    with pytest.raises(ModelDownloadError, match="has the SHA-256 digest"):
        install_model(tmp_path)
    assert not is_model_installed(tmp_path)


def test_doctor_reports_a_missing_or_damaged_model(model_directory, tmp_path):
    assert run_check(model_directory).startswith("ok")
    assert "is not in" in run_check(tmp_path) and run_check(tmp_path).endswith("patsd models")
    content = bytearray((model_directory / MODEL_FILE_NAME).read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / MODEL_FILE_NAME).write_bytes(content)
    assert "is damaged" in run_check(tmp_path)


@pytest.mark.slow
def test_song_table_carries_embeddings_into_a_daemon(
    model_directory, music_directory, music_mpd, create_daemon, tmp_path
):
    table_path = tmp_path / "songs.csv"
    options = ["--model-directory", str(model_directory), "--workers", "1"]
    analyse_command.main([str(music_directory), "--output", str(table_path), *options])
    library = Library.from_csv(table_path)
    expected = [analyse(music_directory / uri, model_directory=model_directory).embedding for uri in library.uris]
    np.testing.assert_allclose(library.get_embeddings().matrix * QUANTIZATION_STEP, expected, atol=QUANTIZATION_STEP)

    daemon = create_daemon("--mpd", music_mpd.address, "--music", music_directory).start()
    wait_until(lambda: daemon.state["library"]["analysed"] == 2, "the descriptors", 240)
    assert not export_embeddings(daemon)
    results = [json.loads(daemon.run_pats("--json", "import", table_path).stdout) for _ in range(2)]
    assert [result["analysed"] for result in results] == [2, 0]
    assert export_embeddings(daemon) == {song.uri: song.get_text("_embedding") for song in library}


@pytest.mark.slow
def test_daemon_works_without_the_model_and_embeds_once_it_is_installed(
    model_directory, music_directory, music_mpd, create_daemon, tmp_path
):
    options = ("--mpd", music_mpd.address, "--music", music_directory, "--embedding", "on")
    daemon = create_daemon(*options, env=OFFLINE_ENVIRONMENT).start()
    wait_until(lambda: OFFLINE_ERROR in daemon.log, "the failed download", 240)
    assert daemon.state["library"]["analysed"] == 2 and not export_embeddings(daemon)

    shutil.copy(model_directory / MODEL_FILE_NAME, daemon.env["PATSD_MODEL_DIRECTORY"])
    write_audio(music_directory / "new.flac", make_arpeggio(4), codec="flac")
    music_mpd.call("update")
    wait_until(lambda: "embedded: 3 of 3 songs" in daemon.log, "the embeddings", 240)
    assert daemon.log.count(OFFLINE_ERROR) == 1
    attributes = {item["name"]: item["value"] for item in daemon.call("song", song="notes.flac")["attributes"]}
    assert "electronic" in attributes["predicted_tags"] and "genre" not in attributes
    expected = export_embeddings(daemon)

    # Without the model, the embeddings can only come from the store.
    daemon.stop()
    shutil.rmtree(daemon.env["PATSD_MODEL_DIRECTORY"])
    assert export_embeddings(daemon.start()) == expected
    (music_directory / "notes.flac").rename(music_directory / "moved.flac")
    music_mpd.call("update")
    expected["moved.flac"] = expected.pop("notes.flac")
    wait_until(lambda: export_embeddings(daemon) == expected, "the moved embedding", 120)


@pytest.mark.slow
def test_daemon_downloads_the_model_at_first_use(music_directory, music_mpd, create_daemon):
    daemon = create_daemon("--mpd", music_mpd.address, "--music", music_directory, "--embedding", "on").start()
    wait_until(lambda: "embedded: 2 of 2 songs" in daemon.log, "the embeddings", 280)
    assert daemon.log.index("analysed: 2 of 2") < daemon.log.index("embedded:")
