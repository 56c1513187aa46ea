"""Giving a scan a smaller budget, so that a small site is sampled, and a site with a name."""

import socket


def limit_requests(most):
    from crawler.operations import scan

    scan.MOST_REQUESTS = most


def stay_on_loopback(ports):
    """Make every name lead to this machine, where `ports` stand in for 80 and 443."""
    look_up, connect = socket.getaddrinfo, socket.socket.connect_ex
    socket.getaddrinfo = lambda _, *rest, **named: look_up("127.0.0.1", *rest, **named)
    socket.gethostbyname = lambda _: "127.0.0.1"
    socket.socket.connect_ex = lambda own, to: connect(own, ("127.0.0.1", ports[to[1]]))
