import socket

import pytest

from benchside.client.connection import Connection
from benchside.hub.protocol import Address
from benchside.journal.folders import Folders


def test_an_idle_connection_does_not_keep_calling_a_hub_that_has_gone(tmp_path):
    """Each attempt would leave an event, and 2,000 unread ones stop all of ZeroMQ."""
    folders = Folders(tmp_path)
    folders.state.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as hub, Connection(folders) as connection:
        Address(hub.getsockname()[1], "", 0).save(folders.address)
        connection._connect()
        hub.settimeout(60)
        hub.accept()[0].close()
        hub.settimeout(1)
        with pytest.raises(TimeoutError):
            hub.accept()
