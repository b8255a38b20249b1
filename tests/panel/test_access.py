"""Access control at the panel server and the private broker."""

import asyncio
import json
import re
import socket
import subprocess
import sys
import time

import aiohttp
import pytest
from msgspec.structs import replace

from pats_protocol.client import Remote
from pats_protocol.connection_config import ConnectionConfig
from pats_protocol.errors import PatsError
from pats_remote.panel.relay import CLOSE_CODE_REVOKED
from tests.harness.daemon import MqttObserver
from tests.harness.polling import wait_until
from tests.harness.servers import Mosquitto, Server
from tests.panel.pairing import open_panel_socket, pair_browser, receive_payload, send_http_request


@pytest.fixture
def daemon(shared_servers):
    return shared_servers[0]


def test_first_start_logs_panel_url_and_pairing_code(daemon):
    url = f"http://127.0.0.1:{daemon.panel_port}/"
    assert f"the panel is at {url}" in daemon.log
    assert daemon.observer.latest_payloads["info"]["panel"] == url
    assert re.search(r"▀▀▀\nPairing code: \d{3} \d{3}", daemon.log)


def test_unpaired_client_gets_only_static_files(daemon):
    port = daemon.panel_port
    page = send_http_request(port, "/")
    assert page.status == 200
    assert "frame-ancestors 'none'" in page.getheader("Content-Security-Policy")
    name = pair_browser(daemon).partition("=")[0]
    for cookie in ("", f"{name}=", f"{name}=guess", f"{name}=\xff"):
        assert json.loads(send_http_request(port, "/session", Cookie=cookie).body) == {"paired": False}
        for path in ("/socket", "/cover?song=jazz/amber-river.flac"):
            assert send_http_request(port, path, Cookie=cookie).status == 403
    for path in ("/../server.py", "/%2e%2e/server.py", "/screens/"):
        assert send_http_request(port, path).status == 404


def test_pairing_code_is_single_use_and_attempts_are_limited(daemon):
    def submit_code(code):
        response = json.loads(send_http_request(daemon.panel_port, "/pair", {"code": code, "name": "Phone"}).body)
        return response.get("error", {}).get("code")

    code = daemon.call("invite")["code"]
    assert [submit_code(code[:3] + " " + code[3:]), submit_code(code)] == [None, "pairing_closed"]
    code = daemon.call("invite")["code"]
    assert [submit_code(guess) for guess in ("x", "é", "1", "-", "0" * 7, code)] == ["wrong_code"] * 5 + [
        "pairing_closed"
    ]


@pytest.mark.parametrize("body", [b"", b"\xff", b"[" * 4000, b'{"code": 1}', b'{"code": "1", "name": "\xff"}'])
def test_malformed_pairing_request_is_rejected(daemon, body):
    assert send_http_request(daemon.panel_port, "/pair", body).status == 400


def test_cross_origin_requests_are_rejected(daemon):
    port, cookie, code = daemon.panel_port, pair_browser(daemon), daemon.call("invite")["code"]

    async def receive_welcome(origin):
        async with open_panel_socket(port, cookie, origin=origin) as websocket:
            return await receive_payload(websocket, "welcome")

    assert asyncio.run(receive_welcome(f"http://127.0.0.1:{port}"))["room"] == "test"
    for origin in (f"http://127.0.0.1:{port + 1}", "http://site.invalid", "null"):
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            asyncio.run(receive_welcome(origin))
        assert send_http_request(port, "/pair", {"code": code, "name": "x"}, Origin=origin).status == 403
    assert re.search(
        "HttpOnly.*SameSite=Strict", send_http_request(port, "/session", Cookie=cookie).getheader("Set-Cookie")
    )


def test_stale_command_and_invalid_verb_are_rejected(daemon):
    daemon.call("volume", value=50)

    async def send_commands():
        async with open_panel_socket(daemon.panel_port, pair_browser(daemon)) as websocket:
            await websocket.send_json({"id": 1, "verb": "volume", "arguments": {"value": 9}, "beat": time.time() - 60})
            assert (await receive_payload(websocket, "reply"))["error"]["code"] == "stale"
            await websocket.send_json({"id": 2, "verb": "../#", "beat": time.time()})
            async for _ in websocket:
                pass
            return websocket.close_code

    assert asyncio.run(send_commands()) == aiohttp.WSCloseCode.UNSUPPORTED_DATA
    assert daemon.state["volume"] == 50


def test_stalled_client_is_disconnected_without_blocking_others(daemon):
    cookie = pair_browser(daemon)

    async def count_stalled_messages():
        async with (
            open_panel_socket(daemon.panel_port, cookie) as stalled,
            open_panel_socket(daemon.panel_port, cookie) as websocket,
        ):
            for index in range(500):
                daemon.observer.mqtt.publish(daemon.observer.topics.event, json.dumps([index, "x" * 50_000]))
                assert (await receive_payload(websocket, "event"))[0] == index
            return len([message async for message in stalled])

    assert asyncio.run(count_stalled_messages()) < 500
    daemon.observer.received_messages.clear()


def test_revocation_closes_the_websocket(daemon):
    cookie = pair_browser(daemon, "Old Phone")

    async def wait_for_close_code():
        async with open_panel_socket(daemon.panel_port, cookie) as websocket:
            await receive_payload(websocket, "state")
            daemon.call("revoke", remote="old phone")
            assert not any(["browser-" in message.data async for message in websocket])
            return websocket.close_code

    assert asyncio.run(wait_for_close_code()) == CLOSE_CODE_REVOKED
    assert send_http_request(daemon.panel_port, "/socket", Cookie=cookie).status == 403
    assert daemon.call_expecting_error("revoke", remote="old phone")["code"] == "unknown_remote"


def test_pats_pair_creates_a_revocable_login(daemon, tmp_path):
    def run_pats(*arguments):
        return daemon.run_pats("--state", tmp_path, *arguments)

    assert "pats pair" in run_pats("status").stderr
    code, panel = daemon.call("invite")["code"], f"127.0.0.1:{daemon.panel_port}"
    assert "server's state directory" in daemon.run_pats("pair", code, "--panel", panel).stderr
    assert run_pats("pair", code[:3], code[3:], "--panel", panel, "--name", "Kitchen").stdout == "Paired with test.\n"
    config = ConnectionConfig.load(tmp_path)
    assert config.broker.password.encode() not in b"".join(
        file.read_bytes() for file in daemon.state_directory.rglob("*") if file.is_file()
    )
    with Remote(config) as remote:
        assert "Kitchen" in [entry["name"] for entry in remote.call("remotes")["remotes"]]
        daemon.call("revoke", remote="Kitchen")
        wait_until(lambda: remote.connection_error)
    with pytest.raises(PatsError, match="refused the login"), Remote(config):
        pass


def test_login_can_send_commands_but_not_read_them_or_publish_state(daemon):
    login, owner = daemon.call("invite", login="Home Assistant"), ConnectionConfig.load(daemon.state_directory)
    automation = MqttObserver(
        replace(owner, broker=replace(owner.broker, user=login["user"], password=login["password"]))
    )
    wait_until(lambda: "state" in automation.latest_payloads)
    commands = []
    automation.mqtt.message_callback_add("pats/test/cmd/#", lambda *message: commands.append(message))
    automation.mqtt.publish(automation.topics.browsers, '{"forged": "x"}', retain=True)
    assert automation.request_reply("status")["ok"]
    automation.close()
    daemon.call("status")
    assert "forged" not in daemon.observer.latest_payloads["browsers"]
    assert commands == []


def test_panel_port_in_use_is_reported(create_daemon, music):
    daemon = create_daemon("--music", music)
    with socket.create_server(("127.0.0.1", daemon.panel_port)):
        assert daemon.start_without_waiting().process.wait(60) == 1
    assert f"port {daemon.panel_port} (address already in use); see --panel-port" in daemon.log


@pytest.mark.slow
def test_pairings_persist_and_initial_code_is_logged_once(create_daemon, mpd):
    daemon = create_daemon("--mpd", mpd.address).start(wait_for_library=False)
    cookie, login = pair_browser(daemon), daemon.call("invite", login="Lights")
    daemon.stop()
    daemon.start(wait_for_library=False)
    assert daemon.log.count("Pairing code") == 1
    assert json.loads(send_http_request(daemon.panel_port, "/session", Cookie=cookie).body) == {"paired": True}
    publish = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(daemon.port), "-t", "pats/test/cmd/status", "-n"]
    subprocess.run([*publish, "-u", login["user"], "-P", login["password"]], check=True)


@pytest.mark.slow
def test_rooms_share_an_external_broker_without_exposing_its_password(create_daemon, mpd, tmp_path):
    passwords = tmp_path / "passwords"
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "me", "hunter-2"], check=True)
    with Mosquitto(tmp_path / "broker", f"password_file {passwords}") as broker, Server(tmp_path / "panel") as panel:
        url, env = broker.start().url.replace("//", "//me@"), {"PATSD_BROKER_PASSWORD": "hunter-2"}
        options = ("--mpd", mpd.address, "--broker", url)
        den, hall = (
            create_daemon(*options, "--room", name, name=name, env=env).start(wait_for_library=False)
            for name in ("den", "hall")
        )
        rooms = json.loads(den.run_pats("--broker", url, "--json", "rooms").stdout)["rooms"]
        assert [room["room"] for room in rooms] == ["den", "hall"]
        assert den.call_expecting_error("invite", login="x")["code"] == "own_broker"

        panel_options = ("--state", panel.directory, "--broker", url, "--room", "den", "panel", "--listen", "127.0.0.1")
        panel.spawn_process(sys.executable, "-m", "pats_remote", *panel_options, "--port", panel.port, env=den.env)
        wait_until(lambda: "The panel of den" in panel.log)
        cookie = pair_browser(den, port=panel.port)
        assert send_http_request(hall.panel_port, "/socket", Cookie=cookie).status == 403

        async def receive_initial_messages():
            async with open_panel_socket(panel.port, cookie) as websocket:
                return [await websocket.receive_str() for _ in range(7)]

        browser_data = cookie + "".join(asyncio.run(receive_initial_messages()))
        assert '"state"' in browser_data
        assert "hunter-2" not in browser_data
