"""For `scrapyd-deploy`, which builds its egg by running this file. See pyproject.toml."""

from setuptools import setup

setup()
