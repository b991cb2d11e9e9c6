import os
import socket
import stat
import threading
from contextlib import closing

from app.jobs.fork_server import ForkServer
from app.jobs.processes import Processes
from tests.jobs import errands


def test_the_workers_socket_stays_open_here_until_the_worker_has_it(monkeypatch):
    """The descriptor is sent only once the wait for the pid has begun, as if it had been in flight until then."""
    send, sockets = socket.send_fds, []

    def send_late(requests, data, descriptors):
        watched, theirs = os.dup(descriptors[0]), descriptors[1]
        inode = os.fstat(theirs).st_ino

        def deliver():
            sockets.append(stat.S_ISSOCK(os.fstat(theirs).st_mode) and os.fstat(theirs).st_ino == inode)
            send(requests, data, [watched, theirs])
            os.close(watched)

        threading.Timer(0.2, deliver).start()

    monkeypatch.setattr(socket, "send_fds", send_late)
    with closing(Processes(ForkServer([], low_priority=False))) as processes:
        assert processes.run(callable, [], lambda _: None, 100, threading.Event()) is True
    assert sockets == [True]


def test_a_fresh_worker_inherits_nothing_and_can_draw():
    """macOS forbids the use of its frameworks, which the renderer loads, in a process that was only forked."""
    spec = '{"data": {"values": [{}]}, "mark": "point"}'
    with closing(Processes(ForkServer(["colorsys"], low_priority=False, fresh_workers=True))) as processes:
        assert processes.run(errands.draw, [spec], lambda _: None, 100, threading.Event()) == ("fresh", b"<svg")
