"""HTTP and WebSocket clients for the panel server that need no browser."""

import json
from contextlib import asynccontextmanager, closing
from http.client import HTTPConnection

import aiohttp


def send_http_request(port, path, body=None, **headers):
    """Return the response, with its content in `body`."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        body = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        response.body = response.read()
        return response


def pair_browser(daemon, name="A browser", port=None):
    """Return the session cookie as NAME=VALUE."""
    response = send_http_request(
        port or daemon.panel_port, "/pair", {"code": daemon.call("invite")["code"], "name": name}
    )
    assert response.status == 200, response.body
    return response.getheader("Set-Cookie").partition(";")[0]


@asynccontextmanager
async def open_panel_socket(port, cookie, **options):
    async with (
        aiohttp.ClientSession(headers={"Cookie": cookie}) as session,
        session.ws_connect(f"http://127.0.0.1:{port}/socket", **options) as socket,
    ):
        yield socket


async def receive_payload(socket, topic):
    """Return the next payload on `topic`, discarding other messages."""
    while (message := await socket.receive_json(timeout=60))["topic"] != topic:
        pass
    return message["payload"]
