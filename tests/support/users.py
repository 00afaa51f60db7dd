"""Requests from another OS user."""

import os
import socket
from contextlib import closing
from http.client import HTTPConnection

NOBODY = 65534


def status_as(uid, url, headers, method="GET", body=None):
    """None is this process's own user."""
    with closing(HTTPConnection(url.host, url.port)) as connection:
        me = os.geteuid()
        os.seteuid(uid or me)  # A socket belongs to whoever made it.
        try:
            connection.sock = socket.socket()
        finally:
            os.seteuid(me)
        connection.sock.connect((url.host, url.port))
        connection.request(method, url.path, body, headers=headers)
        with connection.getresponse() as response:
            return response.status
