"""Screaming Frog's exports: finding them, reading their rows, and keeping those in the inbox."""
