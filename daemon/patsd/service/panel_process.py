"""The panel's HTTP server, as a socket-activated child process.

A separate process adds nothing to the daemon's start-up time, and keeps HTTP load off its event loop.
"""

import asyncio
import sys

from pats_protocol.sockets import create_server_socket
from patsd.jukebox.tasks import spawn_task
from patsd.service.process_supervisor import SupervisedProcess
from patsd.service.settings import Settings


class PanelProcess:
    def __init__(self, settings: Settings) -> None:
        """Bind the port. Connections then wait in its backlog, also while the child restarts."""
        self._socket = create_server_socket(settings.listen, settings.panel_port, "--panel-port")
        descriptor = self._socket.fileno()
        arguments = ["-P", "-m", "pats_remote", "--state", str(settings.state), "panel", "--fd", str(descriptor)]
        self._process = SupervisedProcess(sys.executable, arguments, is_ready=lambda: True, descriptors=[descriptor])

    def start_on_connection(self) -> None:
        """Requires the broker's login in the state directory."""
        asyncio.get_running_loop().add_reader(self._socket, self._start_process)

    async def stop(self) -> None:
        asyncio.get_running_loop().remove_reader(self._socket)
        await self._process.stop()
        self._socket.close()

    def _start_process(self) -> None:
        asyncio.get_running_loop().remove_reader(self._socket)
        spawn_task(self._process.start())
