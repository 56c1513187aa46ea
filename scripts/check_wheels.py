"""Check that tiercrawl installs with no compiler, on each system and Python that it claims.

An installer takes the newest release whether or not it has a wheel. So the versions are first
chosen as an installer chooses them, and then exactly those must resolve from wheels.
"""

import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from packaging.specifiers import SpecifierSet

CHECKOUT = Path(__file__).parents[1]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PYTHONS = [*SpecifierSet(PROJECT["requires-python"]).filter(f"3.{n}.0" for n in range(30))]
SYSTEMS = (
    "x86_64-pc-windows-msvc",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-manylinux_{glibc}",
    "aarch64-manylinux_{glibc}",
)
GLIBC = {"3.15.0": "2_39"}  # orjson has no wheel for an older one
EXTRAS = [f"--extra={name}" for name in PROJECT["optional-dependencies"] if name != "dev"]
ROUTES = {
    "ranges": EXTRAS,
    "constraints.txt": ["--all-extras", "--constraints=constraints.txt"],
}
# jstyleson, which extruct needs, has only a source archive, of pure Python.
WHEELS_ONLY = ("--only-binary=:all:", "--no-binary=jstyleson")


def resolve(*arguments: str, requirements: str = "") -> str:
    """Return the pinned requirements. Raise CalledProcessError if there is no solution."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "--python", sys.executable, "--quiet"]
    return subprocess.run(
        [*command, *arguments],
        input=requirements,
        cwd=CHECKOUT,
        capture_output=True,
        text=True,
        check=True,
    ).stdout


def check(case: tuple[str, str, str]) -> bool:
    python, system, route = case
    platform = system.format(glibc=GLIBC.get(python, "2_28"))
    target = (f"--python-version={python}", f"--python-platform={platform}")
    try:
        chosen = resolve("pyproject.toml", *target, *ROUTES[route])
        resolve("-", *target, *WHEELS_ONLY, "--no-deps", "--offline", requirements=chosen)
        result = "ok"
    except subprocess.CalledProcessError as error:
        result = f"FAILED\n{error.stderr}"
    print(f"{python:<8}{platform:<25}{route:<17}{result}", flush=True)
    return result == "ok"


if __name__ == "__main__":
    with ThreadPoolExecutor(4) as pool:
        passed = list(pool.map(check, product(PYTHONS[::-1], SYSTEMS, ROUTES)))
    print(f"{sum(passed)} of {len(passed)} need no compiler.")
    sys.exit(not all(passed))
