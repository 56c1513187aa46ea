"""Standard input for a command under test."""

import os
import sys


def stdin_from(path):
    sys.stdin = os.fdopen(os.open(path, os.O_RDONLY))
