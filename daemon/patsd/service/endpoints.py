"""The network endpoints for remotes: the broker, the panel, pairing and the zeroconf service."""

import asyncio
import ipaddress
import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial

from pats_protocol import PROTOCOL_VERSION
from pats_protocol.broker import Broker
from pats_protocol.connection_config import ConnectionConfig
from pats_protocol.service_record import ServiceRecord, build_panel_url
from patsd.control.handlers.pairing import PairingHandler
from patsd.control.mqtt_client import MqttClient
from patsd.control.zeroconf_publisher import ZeroconfPublisher, get_local_addresses
from patsd.jukebox.tasks import run_in_thread, spawn_task
from patsd.service.panel_process import PanelProcess
from patsd.service.private_broker import PrivateBroker
from patsd.service.process_supervisor import wait_for_free_port
from patsd.service.settings import Settings
from patsd.store.remotes import RemoteStore

ADDRESS_POLL_INTERVAL_S = 3.0
WILDCARD_ADDRESSES = ("0.0.0.0", "::")

log = logging.getLogger(__name__)


class Endpoints:
    """Call `open`, `create_pairing_handler` and `start_advertising`, in this order."""

    def __init__(self, settings: Settings, exit_stack: AsyncExitStack) -> None:
        self._settings, self._exit_stack = settings, exit_stack
        self._remotes = RemoteStore(settings.state)
        self._private_broker = None if settings.broker else PrivateBroker(settings)
        self.broker = (
            self._private_broker.broker
            if self._private_broker
            else Broker.from_url(settings.broker or "", settings.broker_password_file, settings.broker_ca_file)
        )

    async def open(self) -> None:
        settings = self._settings
        if self._private_broker:
            await run_in_thread(partial(self._private_broker.set_logins, self._remotes.get_hashed_secrets("login")))
            self._exit_stack.push_async_callback(self._private_broker.stop)
            await self._private_broker.start()
        await wait_for_free_port(settings.listen, settings.panel_port, "--panel-port")
        panel = PanelProcess(settings)
        self._exit_stack.push_async_callback(panel.stop)
        await run_in_thread(lambda: ConnectionConfig(self.broker, settings.room).save(settings.state))
        panel.start_on_connection()

    def create_pairing_handler(self, mqtt: MqttClient) -> PairingHandler:
        return PairingHandler(mqtt, self._remotes, self._private_broker, self.get_panel_url)

    def get_panel_url(self) -> str:
        return build_panel_url(next(iter(self._get_addresses()), "127.0.0.1"), self._settings.panel_port)

    async def start_advertising(self, pairing: PairingHandler, on_panel_url: Callable[[str], None]) -> None:
        """Publish the panel's URL, now and whenever the host's IP addresses change."""
        url = self.get_panel_url()
        on_panel_url(url)
        log.info("the panel is at %s", url)
        if self._remotes.is_first_start:
            await run_in_thread(lambda: self._remotes.save_remotes([]))
            log.info("%s", pairing.create_code(is_requested=False).text)
        elif not self._remotes.remotes:
            log.info("no remote is paired yet; `pats invite` gives a code")
        if not _is_loopback(self._settings.listen):
            publisher = ZeroconfPublisher(self._build_service_record(), self.broker.port)

            def publish_addresses(addresses: list[str]) -> Awaitable[None]:
                return run_in_thread(partial(publisher.publish_services, addresses))

            self._exit_stack.push_async_callback(publish_addresses, [])
            self._exit_stack.callback(spawn_task(self._watch_addresses(publish_addresses, on_panel_url)).cancel)

    async def _watch_addresses(
        self, publish_addresses: Callable[[list[str]], Awaitable[None]], on_panel_url: Callable[[str], None]
    ) -> None:
        published: list[str] = []
        while True:
            await asyncio.sleep(ADDRESS_POLL_INTERVAL_S)  # the first delay keeps zeroconf out of start-up
            if (addresses := await run_in_thread(self._get_addresses)) != published:
                on_panel_url(self.get_panel_url())
                await publish_addresses(published := addresses)

    def _get_addresses(self) -> list[str]:
        listen = self._settings.listen
        return get_local_addresses() if listen is None or listen in WILDCARD_ADDRESSES else [listen]

    def _build_service_record(self) -> ServiceRecord:
        settings, broker, is_private = self._settings, self.broker, self._private_broker is not None
        host = "" if is_private or _is_loopback(broker.host) else broker.host
        server_id = self._remotes.server_id
        return ServiceRecord(
            settings.room, server_id, PROTOCOL_VERSION, settings.panel_port, is_private, host, broker.tls
        )


def _is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"
