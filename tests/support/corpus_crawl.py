"""Crawl the corpus's real pages from loopback. They name live hosts, so run it in `unshare -n`."""

import socket
import struct
import sys
from pathlib import Path

from crawler.demo.server import Reply, Site
from tests.support.cli import Workspace
from tests.support.inputs import CORPUS, read_page

SET_INTERFACE_FLAGS, UP = 0x8914, 1


def real_pages():
    return [*sorted(CORPUS.glob("recipes/*.html.gz")), *sorted(CORPUS.glob("products/*.html.gz"))]


def main(folder):
    import fcntl  # which Windows lacks

    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    routes = {f"/{p.name}": Reply(read_page(p), content_type="text/html") for p in real_pages()}
    with Site(routes) as site:
        project = Workspace(folder).project(site, urls=list(routes), max_urls=len(routes))
        project.crawl("scrapling", "-O", folder / "items.jsonl").expect(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
