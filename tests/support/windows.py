"""What Windows does to processes and open files, on any system."""

import errno
import os
import sys
from pathlib import Path

import pytest

HELD = "HELD_FILES"  # a glob of the files that `holding` keeps in place


def launcher(folder):
    """A Python that starts the real one as its child, as a virtual environment's does there."""
    if os.name == "nt":
        return sys.executable
    (path := folder / "python").write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    path.chmod(0o755)
    return str(path)


def launching():
    sys.executable = launcher(Path.cwd())


def sharing_violation(path, target=None):
    error = PermissionError(errno.EACCES, "The file is in use", str(path), None, target)
    error.winerror = 32
    return error


def holding():
    replace = os.replace

    def refuse(path, target):
        if any(Path(each).match(os.environ[HELD]) for each in (path, target)):
            raise sharing_violation(path, str(target))
        replace(path, target)

    patch = pytest.MonkeyPatch()
    patch.setattr(os, "replace", refuse)
    patch.setattr("crawler.formats.files._PAUSES", ())
