"""The paired remotes. They are outside the database, so that restoring a backup cannot reinstate a revoked one."""

import secrets
from pathlib import Path
from typing import Literal

import msgspec

from pats_protocol.connection_config import write_private_file
from pats_protocol.errors import describe_error
from patsd.store.database import StoreError

REMOTES_FILE_NAME = "remotes.json"

RemoteKind = Literal["browser", "login"]


class PairedRemote(msgspec.Struct, frozen=True):
    id: str
    """For a login, also its user name."""
    name: str
    kind: RemoteKind
    hashed_secret: str
    at: int


class RemotesFile(msgspec.Struct, frozen=True):
    server: str
    remotes: list[PairedRemote]


class RemoteStore:
    def __init__(self, state: Path) -> None:
        self._path = state / REMOTES_FILE_NAME
        self.is_first_start = not self._path.exists()
        record = RemotesFile(secrets.token_hex(6), []) if self.is_first_start else self._read_file()
        self.remotes = record.remotes
        self.server_id = record.server
        """Identifies this server to a remote after an address change."""

    def get_hashed_secrets(self, kind: RemoteKind) -> dict[str, str]:
        return {remote.id: remote.hashed_secret for remote in self.remotes if remote.kind == kind}

    def save_remotes(self, remotes: list[PairedRemote]) -> None:
        try:
            write_private_file(self._path, msgspec.json.encode(RemotesFile(self.server_id, remotes)))
        except OSError as error:
            raise StoreError(f"cannot write {self._path}: {error.strerror}") from None
        self.remotes = remotes

    def _read_file(self) -> RemotesFile:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=RemotesFile)
        except (OSError, msgspec.DecodeError) as error:
            cause = describe_error(error)
            raise StoreError(f"cannot read {self._path} ({cause}); remove it to pair every remote again") from None
