"""Pairs and revokes remotes, and keeps the broker's logins and the panel's browser list current."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable
from typing import Protocol
from urllib.parse import urlsplit

from pats_protocol.errors import Ambiguous, PatsError
from pats_protocol.tokens import generate_secret, hash_secret
from pats_protocol.verbs import pairing as verbs
from patsd.control.mqtt_client import MqttClient
from patsd.control.pairing_code import CODE_LIFETIME_S, PairingCode, render_qr_codes
from patsd.jukebox.events import Channel
from patsd.jukebox.tasks import run_in_thread
from patsd.store.remotes import PairedRemote, RemoteKind, RemoteStore

MAX_REMOTES = 200

log = logging.getLogger(__name__)


class BrokerLogins(Protocol):
    """A broker whose password file patsd manages."""

    def hash_password(self, password: str) -> str: ...

    def set_logins(self, hashed_passwords: dict[str, str]) -> None: ...


class PairingHandler:
    def __init__(
        self, mqtt: MqttClient, store: RemoteStore, logins: BrokerLogins | None, get_panel_url: Callable[[], str]
    ) -> None:
        self._mqtt, self._store, self._logins, self._get_panel_url = mqtt, store, logins, get_panel_url
        self._code, self._lock = PairingCode(), asyncio.Lock()
        self.code_created: Channel[[str, bool]] = Channel()
        """Emits each code that should be spoken, and whether a user requested it."""
        self._publish_browsers()

    async def handle_invite(self, command: verbs.Invite) -> verbs.PairingCodeResult | verbs.LoginResult:
        if not command.login:
            return self.create_code(is_requested=True, is_spoken=not command.quiet)
        self._check_capacity("login")
        user = (await self._add_remote(command.login, "login", password := generate_secret())).id
        host, port = urlsplit(self._get_panel_url()).hostname, self._mqtt.broker.port
        text = f"A login for {command.login}. The password is shown only now.\n"
        text += f"host: {host}\nport: {port}\nuser: {user}\npassword: {password}"
        return verbs.LoginResult(host, port, user, password, text=text)

    async def handle_admit(self, command: verbs.Admit) -> verbs.AdmitResult:
        kind: RemoteKind = "login" if command.login else "browser"
        self._check_capacity(kind)  # before redeeming, so that a refusal does not consume a valid code
        self._code.redeem_code(command.code)
        remote = await self._add_remote(command.name, kind, command.secret)
        return verbs.AdmitResult(remote.id, self._mqtt.room, self._store.server_id, self._mqtt.broker.port)

    async def handle_remotes(self, command: verbs.Remotes) -> verbs.RemotesResult:
        summaries = [
            verbs.RemoteSummary(remote.id, remote.name, remote.kind, time.strftime("%F", time.localtime(remote.at)))
            for remote in self._store.remotes
        ]
        return verbs.RemotesResult(summaries)

    async def handle_revoke(self, command: verbs.Revoke) -> verbs.RevokeResult:
        async with self._lock:
            remotes, key = self._store.remotes, command.remote.casefold()
            matches = [remote for remote in remotes if remote.id == key]
            matches = matches or [remote for remote in remotes if remote.name.casefold() == key]
            if not matches:
                raise PatsError(f"no paired remote is called {command.remote!r}; see `remotes`", "unknown_remote")
            if len(matches) > 1:
                ids = ", ".join(remote.id for remote in matches)
                raise Ambiguous(f"several remotes are called {command.remote!r}; give one of their ids: {ids}")
            await self._save_remotes([remote for remote in remotes if remote is not matches[0]])
        log.info("revoked the remote %r", matches[0].name)
        return verbs.RevokeResult(matches[0].id, text=f"Revoked {matches[0].name}.")

    def create_code(self, is_requested: bool, is_spoken: bool = True) -> verbs.PairingCodeResult:
        code = self._code.generate_code()
        url = f"{self._get_panel_url()}#pair/{code}"  # browsers do not send the fragment, so no log records the code
        terminal_qr, svg_qr = render_qr_codes(url)
        if is_spoken:
            self.code_created.emit(code, is_requested)
        text = f"{terminal_qr}Pairing code: {code[:3]} {code[3:]}"
        text += f" (for one remote, in the next {CODE_LIFETIME_S // 60} minutes)\n"
        text += f"Scan it, open {url} or run `pats pair {code}` on the remote."
        return verbs.PairingCodeResult(code, url, svg_qr, CODE_LIFETIME_S, text=text)

    def _check_capacity(self, kind: RemoteKind) -> None:
        if kind == "login" and self._logins is None:
            message = f"this room is on your own broker, {self._mqtt.broker}; make a login there, and use --broker"
            raise PatsError(message, "own_broker")
        if len(self._store.remotes) >= MAX_REMOTES:
            raise PatsError(f"{MAX_REMOTES} remotes are paired, which is the limit; revoke some", "too_many_remotes")

    async def _add_remote(self, name: str, kind: RemoteKind, secret: str) -> PairedRemote:
        hash_function = self._logins.hash_password if self._logins and kind == "login" else hash_secret
        async with self._lock:
            self._check_capacity(kind)
            hashed_secret = await run_in_thread(lambda: hash_function(secret))
            remote = PairedRemote(f"{kind}-{secrets.token_hex(4)}", name, kind, hashed_secret, int(time.time()))
            await self._save_remotes([*self._store.remotes, remote])
        log.info("paired the remote %r", name)
        return remote

    async def _save_remotes(self, remotes: list[PairedRemote]) -> None:
        await run_in_thread(lambda: self._store.save_remotes(remotes))
        self._publish_browsers()
        if logins := self._logins:
            await run_in_thread(lambda: logins.set_logins(self._store.get_hashed_secrets("login")))

    def _publish_browsers(self) -> None:
        """Every panel server, local or remote, admits exactly these browsers."""
        self._mqtt.publish_retained(self._mqtt.topics.browsers, self._store.get_hashed_secrets("browser"))
