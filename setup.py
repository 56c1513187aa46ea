"""For `scrapyd-deploy`, which builds its egg by running this file. See pyproject.toml."""

import py_compile
from pathlib import Path

from setuptools import setup
from setuptools.command.install_lib import install_lib


class CompileBesideSource(install_lib):
    """Python ignores `__pycache__` in a zip, so every job would compile the whole egg again.

    Another version of Python passes over these files and reads the source.
    """

    def byte_compile(self, files):
        if not self.compile:  # a wheel
            return
        for file in (file for file in files if file.endswith(".py")):
            py_compile.compile(
                file,
                cfile=f"{file}c",
                dfile=str(Path(file).relative_to(self.install_dir)),
                invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
            )


setup(cmdclass={"install_lib": CompileBesideSource})
