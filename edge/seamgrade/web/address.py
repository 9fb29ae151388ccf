"""Where a page listens. Free of Flask, so that a station can take its port before it loads any."""

import ipaddress
import os
import socket

from seamgrade.errors import SeamgradeError

SHORTEST_TOKEN = 16


class BadAccess(SeamgradeError, ValueError):
    """Also a ValueError, so that a config reader can say which table held it."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_access(host: str, token: str | None) -> None:
    if token is None and not is_loopback(host):
        raise BadAccess(f"a page on {host} can be reached from other machines, so it needs a token")
    if token is not None and len(token.strip()) < SHORTEST_TOKEN:
        raise BadAccess(f"the page's token must have at least {SHORTEST_TOKEN} characters")


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """A listening socket. Port 0 takes any free port."""
    check_access(host, token)
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise SeamgradeError(f"cannot serve the page on {host}, port {port}: {cause}") from error


def page_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
