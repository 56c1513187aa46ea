"""Commands that fit the way tiercrawl was installed, and that cmd, PowerShell and sh all accept.

No package index has tiercrawl, so a command that names it must also say where it came from.
"""

import json
import re
import sys
from importlib.metadata import Distribution, distributions
from pathlib import Path, PurePath
from typing import TYPE_CHECKING
from urllib.parse import quote

if TYPE_CHECKING:
    from packaging.requirements import Requirement


def how_to_install(extra: str) -> str:
    """Return a sentence that ends with the command that adds an extra to this installation."""
    ours = _ours()
    pip = f"{shell_program(Path(sys.executable))} -m pip install"
    needs = _needs(ours) if ours else {}
    if not ours or extra not in needs:  # a checkout that is newer than its environment
        return f'Install it with: {pip} -e "{Path(__file__).parents[1]}[{extra}]"'

    packages = " ".join(f'"{need}"' for need in needs[extra])
    # Some tools build the environment anew, so they are also told the extras that it has.
    kept = [
        name
        for name in needs
        if name == extra or all([*distributions(name=need.name)] for need in needs[name])
    ]
    whole = f'"tiercrawl[{",".join(kept)}]{_origin(ours)}"'
    return {
        "uvx": f"To have it, begin your command with: uvx --from {whole} tiercrawl",
        "pipx run": f"To have it, begin your command with: pipx run --spec {whole} tiercrawl",
        "pipx": f"Install it with: pipx inject {Path(sys.prefix).name} {packages}",
        "uv tool": f"Install it with: uv tool install {whole}",
        "uv": f'Install it with: uv pip install --python "{sys.executable}" {packages}',
    }.get(_installer(ours), f"Install it with: {pip} {packages}")


def commands_to_keep() -> list[str]:
    """Return the command that puts `tiercrawl` on the PATH, if it was fetched only for this run."""
    ours = _ours()
    tool = ours and {"uvx": "uv tool", "pipx run": "pipx"}.get(_installer(ours))
    return [f'{tool} install "tiercrawl{_origin(ours)}"'] if ours and tool else []


def shell_program(path: PurePath) -> str:
    """Quote a program's path after its root, since PowerShell only prints a leading string."""
    root, rest = path.anchor.replace("\\", "/"), path.relative_to(path.anchor).as_posix()
    return root + (rest if re.fullmatch(r"[\w./-]+", rest) else f'"{rest}"')


def _ours() -> Distribution | None:
    """Search every distribution, since a look-up by name would miss Scrapyd's egg."""
    return next((each for each in distributions() if each.name == "tiercrawl"), None)


def _installer(ours: Distribution) -> str:
    prefix = Path(sys.prefix)
    in_cache = any((folder / "CACHEDIR.TAG").exists() for folder in prefix.parents)
    if (prefix / "pipx_metadata.json").exists():
        return "pipx run" if in_cache else "pipx"
    if (prefix / "uv-receipt.toml").exists():
        return "uv tool"
    name = (ours.read_text("INSTALLER") or "").strip()
    return "uvx" if name == "uv" and in_cache else name


def _needs(ours: Distribution) -> dict[str, list["Requirement"]]:
    """Return what each extra adds on this machine."""
    from packaging.requirements import Requirement  # slow to import

    needs: dict[str, list[Requirement]] = {}
    for need in map(Requirement, ours.requires or ()):
        marker, need.marker = need.marker, None
        for extra in ours.metadata.get_all("Provides-Extra", ()):
            if marker and marker.evaluate({"extra": extra}) and not marker.evaluate({"extra": ""}):
                needs.setdefault(extra, []).append(need)
    return needs


def _origin(ours: Distribution) -> str:
    """Return the ` @ URL` of the folder, wheel or repository, or nothing if an index gave it."""
    if not (recorded := ours.read_text("direct_url.json")):
        return ""
    origin = json.loads(recorded)
    url = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = "@".join(filter(None, (f"{vcs['vcs']}+{url}", vcs.get("requested_revision"))))
    if "subdirectory" in origin:
        url += f"#subdirectory={origin['subdirectory']}"
    return f" @ {quote(url, safe='%/:@+#=?&')}"  # which leaves a shell nothing to expand
