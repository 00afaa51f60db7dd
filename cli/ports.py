"""The sockets that the daemon listens on. They are bound before anything is started."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from attrs import frozen

from ..state.config import Config
from ..state.home import Discovery
from ..web import server
from .errors import CommandError


@frozen
class Ports:
    rho: socket.socket
    opentool: socket.socket
    rho_tls: socket.socket | None
    opentool_tls: socket.socket | None

    def discovery(self, config: Config, prefix: str) -> Discovery:
        name = config.tls.names[0] if config.tls else ""
        return Discovery(
            os.getpid(),
            server.url_of(self.rho),
            server.url_of(self.opentool) + prefix,
            server.url_of(self.rho_tls, name) if self.rho_tls else None,
            server.url_of(self.opentool_tls, name) + prefix if self.opentool_tls else None,
        )


@contextmanager
def open_ports(config: Config) -> Iterator[Ports]:
    with ExitStack() as opened:

        def listen(host: str, port: int, option: str) -> socket.socket:
            try:
                return opened.enter_context(server.listen(host, port))
            except OSError as error:
                cause = os.strerror(error.errno or 0).lower()
                raise CommandError(
                    f"cannot listen on {host} port {port}: {cause}; "
                    f"choose another with {option}, or 0 for any free one"
                ) from None

        plain, tls = config.server, config.tls
        yield Ports(
            listen(server.HOST, plain.port, "--port"),
            listen(plain.opentool_host, plain.opentool_port, "--opentool-port"),
            listen(tls.host, tls.port, "tls.port") if tls else None,
            listen(tls.host, tls.opentool_port, "tls.opentool_port")
            if tls and tls.opentool_port is not None
            else None,
        )
