import os
import socket

import pytest

from roost.web.peer import is_own_by_scan, owner_by_netlink, user_of


@pytest.fixture(params=[("127.0.0.1", socket.AF_INET), ("::ffff:127.0.0.1", socket.AF_INET6)])
def connection(request):
    """Java's clients use the second form."""
    host, family = request.param
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(family) as client:
        client.connect((host, listener.getsockname()[1]))
        accepted, address = listener.accept()
        with accepted:
            yield client, (address, listener.getsockname())


def test_both_ways_find_the_user_of_a_live_caller(connection):
    client, addresses = connection
    client.shutdown(socket.SHUT_WR)
    assert (owner_by_netlink(*addresses), is_own_by_scan(*addresses)) == (os.geteuid(), True)


async def test_a_caller_that_has_closed_its_socket_is_nobody(connection):
    client, addresses = connection
    client.close()
    assert (owner_by_netlink(*addresses), await user_of(*addresses)) == (None, None)


async def test_a_listener_on_a_callers_old_port_does_not_vouch_for_it(connection):
    _, (client, server) = connection
    assert await user_of(server, (client[0], client[1] ^ 1)) is None
