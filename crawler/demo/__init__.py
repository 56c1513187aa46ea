"""A small site on loopback, for the demo and for the tests."""
