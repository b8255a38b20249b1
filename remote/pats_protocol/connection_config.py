"""The file in a state directory that holds a room's broker address and credentials."""

from pathlib import Path
from typing import Self

import msgspec
from platformdirs import user_state_path

from pats_protocol.atomic_write import open_atomic
from pats_protocol.broker import Broker
from pats_protocol.errors import PatsError, describe_error

SYSTEM_STATE_DIRECTORY = Path("/var/lib/patsd")
_FILE_NAME = "access.json"


def get_default_state_directory() -> Path:
    return user_state_path("patsd")


def write_private_file(path: Path, content: bytes) -> None:
    """Atomically replace `path` with a file that only its owner can read."""
    with open_atomic(path, 0o600) as file:
        file.write(content)


class ConnectionConfig(msgspec.Struct, frozen=True):
    broker: Broker
    room: str
    server: str | None = None
    """The server's zeroconf id, set by `pats pair`. It identifies the server after an address change."""

    @classmethod
    def load(cls, state_directory: Path) -> Self | None:
        path = state_directory / _FILE_NAME
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls)
        except FileNotFoundError:
            return None
        except (OSError, UnicodeError, msgspec.DecodeError) as error:
            raise PatsError(f"cannot read {path}: {describe_error(error)}", "not_paired") from None

    def save(self, state_directory: Path) -> None:
        state_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private_file(state_directory / _FILE_NAME, msgspec.json.encode(self))
