"""Checks of the daemon, its broker, its ports and zeroconf."""

import ipaddress
import ssl
import time
from collections.abc import Iterator

from pats_protocol.broker import Broker
from pats_protocol.client import Remote, list_online_rooms
from pats_protocol.connection_config import ConnectionConfig
from pats_protocol.discovery import discover_rooms
from pats_protocol.errors import PatsError
from pats_protocol.sockets import create_server_socket
from pats_protocol.verbs.transport import Status
from patsd.child_process import find_program
from patsd.control.zeroconf_publisher import get_local_addresses
from patsd.service.doctor.check_result import CheckContext, CheckResult, make_fault, make_note, make_ok

LOG_HINT = "its log says more: journalctl -u patsd"


def check_daemon(context: CheckContext) -> Iterator[CheckResult]:
    if not context.is_daemon_running:
        yield make_note("it is not running", f"start it (sudo systemctl start patsd); if it ends again, {LOG_HINT}")
    elif (config := ConnectionConfig.load(context.settings.state)) is None:
        yield make_note("it is starting")
    else:
        try:
            with Remote(config) as remote:
                problem = remote.execute_command(Status()).state.problem
        except PatsError as error:
            yield make_fault(f"it runs, but does not answer: {error}", LOG_HINT)
        else:
            yield make_ok(f"room {config.room!r} answers") if problem is None else make_note(f"it reports: {problem}")


def check_broker(context: CheckContext) -> Iterator[CheckResult]:
    settings = context.settings
    if settings.broker:
        broker = Broker.from_url(settings.broker, settings.broker_password_file, settings.broker_ca_file)
        yield _check_external_broker(broker, context)
        return
    try:
        find_program("mosquitto")
    except PatsError:
        yield make_fault("Mosquitto is not installed", "sudo apt install mosquitto")
        return
    yield make_ok(f"a private one, on port {settings.broker_port}")


def _check_external_broker(broker: Broker, context: CheckContext) -> CheckResult:
    try:
        rooms = list_online_rooms(broker)
    except PatsError as error:
        if isinstance(error.__cause__, ssl.SSLCertVerificationError):
            remedy = "name its authority with --broker-ca-file, and use the host name that its certificate is for; "
            remedy += f"the clock must be right too, and says {time.strftime('%F')}"
        elif error.code == "not_paired":
            remedy = "correct the user in --broker, and the password in --broker-password-file"
        else:
            remedy = "start the broker, or correct --broker (mqtts:// for TLS) or --broker-ca-file"
        return make_fault(str(error), remedy)
    if (room := context.settings.room) in rooms and not context.is_daemon_running:
        return make_fault(f"another patsd is online in room {room!r} on {broker}", "choose another --room")
    return make_ok(f"{broker} takes our login")


def check_ports(context: CheckContext) -> Iterator[CheckResult]:
    settings = context.settings
    ports = {"--panel-port": settings.panel_port} | ({} if settings.broker else {"--broker-port": settings.broker_port})
    for flag, port in () if context.is_daemon_running else ports.items():
        try:
            create_server_socket(settings.listen, port, flag).close()
        except PatsError as error:
            yield make_fault(str(error).removesuffix(f"; see {flag}"), f"change {flag} or --listen")


def check_zeroconf(context: CheckContext) -> Iterator[CheckResult]:
    settings = context.settings
    if settings.listen and ipaddress.ip_address(settings.listen).is_loopback:
        yield make_ok(f"off, as patsd listens on {settings.listen} alone")
    elif not (addresses := get_local_addresses()):
        yield make_fault("this machine has no network address", "connect it; patsd announces itself once there is one")
    elif not context.is_daemon_running:
        yield make_ok(f"it will announce {', '.join(addresses)}")
    elif rooms := discover_rooms(lambda room: room.record.room == settings.room):
        yield make_ok(f"remotes find the panel at {rooms[0].panel_url}")
    else:
        remedy = f"let UDP port 5353 through the firewall, or pair by address: pats pair --panel {addresses[0]}"
        yield make_fault(f"room {settings.room!r} is not announced", remedy)
