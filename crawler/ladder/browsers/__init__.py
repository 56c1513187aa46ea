"""The browser tiers. Importing this package or `pool` imports no driver and starts nothing.

pool ─▶ tier ─▶ session ─▶ visit ─▶ navigation
                ├ driver: patchright, which is Playwright without the traces that sites look for
                └ guard: every request that the browser makes
"""
