"""Pretrained models: their files in the model directory, and their download from Hugging Face."""

import fcntl
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from platformdirs import user_cache_path

from pats_protocol.errors import PatsError

MAX_TIMEOUT_S = 2_000_000
"""The client passes HF_HUB_ETAG_TIMEOUT to epoll, which raises OverflowError above 2**31 ms."""


class ModelDownloadError(PatsError):
    code = "download_failed"


def get_default_model_directory() -> Path:
    return Path(os.environ.get("PATSD_MODEL_DIRECTORY") or user_cache_path("patsd") / "models").expanduser()


class HubModel(NamedTuple):
    name: str
    repository: str
    filenames: tuple[str, ...]
    """Paths in `repository`. The model directory is flat, so that a user can also copy the files there."""

    def get_paths(self, model_directory: Path) -> list[Path]:
        return [model_directory / PurePosixPath(filename).name for filename in self.filenames]

    def is_installed(self, model_directory: Path) -> bool:
        return all(map(os.path.isfile, self.get_paths(model_directory)))

    def download_files(self, model_directory: Path) -> None:
        """Download the missing files. Blocks. Each file is installed atomically, even on power loss."""
        if self.is_installed(model_directory):
            return
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read on import
        from huggingface_hub import constants, hf_hub_download  # 25 MB of modules that most runs do not need

        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_TIMEOUT_S)
        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it logs a warning for each retry
        try:
            with lock_staging_directory(model_directory) as staging_directory:
                for filename, path in zip(self.filenames, self.get_paths(model_directory), strict=True):
                    if not path.is_file():
                        staged = hf_hub_download(self.repository, filename, local_dir=staging_directory, token=False)
                        with Path(staged).open("rb") as file:
                            os.fsync(file)
                        Path(staged).replace(path)
        except Exception as error:  # the errors of the client, httpx and Xet have no common base class
            cause = _describe_failure(error, model_directory)
            raise ModelDownloadError(f"cannot download the model {self.name}: {cause}") from error


@contextmanager
def lock_staging_directory(model_directory: Path) -> Iterator[Path]:
    """Exclude other downloads. The path is fixed, so the next download removes what a killed one left."""
    staging_directory = model_directory / ".staging"
    model_directory.mkdir(parents=True, exist_ok=True)
    with (model_directory / ".lock").open("a") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        try:
            yield staging_directory
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)


def _describe_failure(error: Exception, model_directory: Path) -> str:
    from huggingface_hub import constants, errors

    is_request_error = isinstance(error, errors.LocalEntryNotFoundError)
    match error.__cause__ if is_request_error else error:
        case errors.OfflineModeIsEnabled():
            return "HF_HUB_OFFLINE is set"
        case errors.HfHubHTTPError(response=response):
            return f"{constants.ENDPOINT} answered {response.status_code} {response.reason_phrase}"
        case _ if is_request_error:
            return f"the connection to {constants.ENDPOINT} failed"
        case OSError(strerror=str(reason)):
            return f"{model_directory} is not writable ({reason})"
    return f"the transfer from {constants.ENDPOINT} failed ({' '.join(str(error).split())[:200]})"
