"""What differs between Linux, macOS and Windows, and the marks for tests that need one of them."""

import os
import signal
import sys

import pytest
from lxml import etree

LINUX = sys.platform == "linux"
POSIX = os.name == "posix"

# Windows has no SIGKILL. There, `os.kill` ends a process at once, with this as its exit code.
KILL = signal.SIGKILL if POSIX else 9
KILLED = -KILL if POSIX else KILL

needs_linux = pytest.mark.skipif(not LINUX, reason="needs Linux: /proc, limits or its packages")
needs_posix = pytest.mark.skipif(not POSIX, reason="needs POSIX: signals, links, pipes or sh")
needs_html5_tokens = pytest.mark.skipif(
    etree.LIBXML_VERSION < (2, 14),
    reason="this libxml2, as on Windows, reads tags within <textarea>, <title> and <xmp>",
)
