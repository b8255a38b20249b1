"""The Mosquitto instance that patsd runs when the user has no broker. It allows no anonymous clients."""

import base64
import hashlib
import os
import secrets
import signal
from contextlib import suppress
from functools import partial

from pats_protocol.broker import Broker
from pats_protocol.connection_config import ConnectionConfig, write_private_file
from pats_protocol.errors import PatsError
from pats_protocol.sockets import is_reachable
from pats_protocol.topics import ROOT
from patsd.jukebox.tasks import run_in_thread
from patsd.service.process_supervisor import SupervisedProcess, wait_for_free_port
from patsd.service.settings import Settings

OWNER_USER = "owner"
MAX_PACKET_BYTES = 16 << 20  # above the command size limit, so that an oversized command gets an error reply
PBKDF2_ITERATIONS = 101  # as in mosquitto_passwd; the passwords are long and random

# A remote can neither publish on the daemon's topics nor read other remotes' commands.
REMOTE_ACL = (
    f"write {ROOT}/+/cmd/#",
    f"read {ROOT}/+/+",
    f"read {ROOT}/+/reply/+",
    "read homeassistant/#",
    "write homeassistant/status",
)


class PrivateBroker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._directory = settings.state / "broker"
        self._directory.mkdir(exist_ok=True)
        host = {None: "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.listen, settings.listen)
        self.broker = Broker(host or "", settings.broker_port, user=OWNER_USER, password=self._get_owner_password())
        """Includes the login that the daemon and a local `pats` use."""
        is_ready = partial(is_reachable, self.broker.host, self.broker.port)
        self._process = SupervisedProcess("mosquitto", ["-c", str(self._directory / "mosquitto.conf")], is_ready)

    def _get_owner_password(self) -> str:
        """Reuse the saved password, so that a running local remote can reconnect."""
        with suppress(PatsError):
            saved = ConnectionConfig.load(self._settings.state)
            if saved and saved.broker.user == OWNER_USER and saved.broker.password:
                return saved.broker.password
        return secrets.token_urlsafe(24)

    async def start(self) -> None:
        """Requires a previous call of `set_logins`."""
        settings = self._settings
        await wait_for_free_port(settings.listen, settings.broker_port, "--broker-port")
        lines = [
            f"listener {settings.broker_port} {settings.listen or ''}".strip(),
            "allow_anonymous false",
            f"password_file {self._directory / 'passwords'}",
            f"acl_file {self._directory / 'rights'}",
            "set_tcp_nodelay true",
            f"max_packet_size {MAX_PACKET_BYTES}",
            "log_type error",
            # Dropping root would lose access to these files and clear the parent-death signal.
            *(["user root"] if os.geteuid() == 0 else []),
        ]
        config = os.fsencode("\n".join(lines) + "\n")
        await run_in_thread(lambda: write_private_file(self._directory / "mosquitto.conf", config))
        await self._process.start()

    async def stop(self) -> None:
        await self._process.stop()

    def set_logins(self, hashed_passwords: dict[str, str]) -> None:
        """Replace all logins but the owner's, and disconnect removed users. Blocks on fsync; thread-safe."""
        logins = {**hashed_passwords, OWNER_USER: self.hash_password(self.broker.password or "")}
        rules = {**dict.fromkeys(hashed_passwords, REMOTE_ACL), OWNER_USER: ("readwrite #",)}
        passwords = "".join(f"{user}:{hashed}\n" for user, hashed in logins.items())
        acl = "".join(f"user {user}\n" + "".join(f"topic {rule}\n" for rule in rules[user]) for user in rules)
        write_private_file(self._directory / "passwords", passwords.encode())
        write_private_file(self._directory / "rights", acl.encode())
        self._process.send_signal(signal.SIGHUP)

    def hash_password(self, password: str) -> str:
        """Return the hash in the format of Mosquitto's password file."""
        salt = secrets.token_bytes(12)
        hashed = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, PBKDF2_ITERATIONS)
        return f"$7${PBKDF2_ITERATIONS}${base64.b64encode(salt).decode()}${base64.b64encode(hashed).decode()}"
