"""Escalation from plain HTTP to a browser to a stealth browser."""
