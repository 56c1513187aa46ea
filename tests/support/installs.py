"""Python environments that hold the declared dependencies and nothing of the checkout.

The dependencies are links into the environment that runs the tests, so nothing is downloaded.
"""

import os
import shutil
import subprocess
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

from tests.support.cli import Result

CHECKOUT = Path(__file__).parents[2]
PACKAGES = ("crawler", "pipelines", "schemas", "templates")
_BUILD_FILES = (".gitignore", "LICENSE", "README.md", "pyproject.toml", "scrapy.cfg", "setup.py")


def copy_checkout(folder):
    """Builds write beside their source, and two may run at once."""
    for name in PACKAGES:
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("*.pyc"))
    for name in _BUILD_FILES:
        shutil.copy(CHECKOUT / name, folder)
    return folder


def dependencies_only(folder, *extras):
    """Returns the new environment's Python."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    optional = [line for extra in extras for line in project["optional-dependencies"][extra]]
    for installed in _closure(project["dependencies"] + optional):
        for name in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
            if not (packages / name).is_symlink():
                (packages / name).symlink_to(installed.locate_file(name))
    return folder / "bin" / "python"


def _closure(lines):
    wanted, seen = [(line, "") for line in lines], {}
    for line, asked_by in wanted:
        need = Requirement(line)
        if need.marker and not need.marker.evaluate({"extra": asked_by}):
            continue
        for extra in ("", *need.extras):
            if (need.name, extra) not in seen:
                found = seen[need.name, extra] = distribution(need.name)
                wanted += [(line, extra) for line in found.requires or []]
    return seen.values()


def clean_environment():
    ours = ("TIERCRAWL_", "PSEO_", "SCRAPY", "PYTHONPATH")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)}


def run(*command, cwd, env=None):
    done = subprocess.run(
        command,
        cwd=cwd,
        env=clean_environment() | (env or {}),
        capture_output=True,
        text=True,
        timeout=240,
    )
    return Result(done.returncode, done.stdout, done.stderr)


def claim_version(version):
    """For `prepare`: the process takes itself for another release."""
    from crawler.run import joining

    joining.__version__ = version
