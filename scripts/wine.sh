#!/usr/bin/env bash
# Runs Windows CPython under Wine on this checkout, first setting it up if need be.
#
#   scripts/wine.sh                      the quick tests, and those marked `smoke`
#   scripts/wine.sh -m pytest tests/run  Python, with these arguments
#
# It needs wine, mingw-w64, micromamba and uv. WINE_HOME names the folder that it fills.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
home=${WINE_HOME:-$checkout/.venv/wine}
export WINEPREFIX="$home/prefix" WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml="
drive=$WINEPREFIX/drive_c

need() {
    command -v "$1" >/dev/null || { echo "This needs $1, which is not on the PATH." >&2; exit 1; }
}

install_python() {
    need micromamba
    need x86_64-w64-mingw32-gcc
    mkdir -p "$home"
    wine winecfg -v win10
    micromamba create --quiet --yes --platform win-64 --prefix "$drive/python" \
        --override-channels --channel conda-forge python=3.12
    # Wine 8 crashes in this module, which Python can do without.
    rm -f "$drive/python/DLLs/_wmi.pyd"
    # Wheels written in Rust take their random bytes from a library that Wine 8 lacks.
    library=$drive/windows/system32/bcryptprimitives.dll
    [ -e "$library" ] || x86_64-w64-mingw32-gcc -shared -o "$library" -x c - -ladvapi32 <<'C'
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return SystemFunction036(data, size);
}
C
    # A virtual environment, as users have: its python.exe only launches the real one.
    wine 'C:\python\python.exe' -m venv --without-pip 'C:\venv' 2>&1 | cat
    # Wine 8 aborts in this function too, and shutil copies by itself where there is none.
    echo 'import _winapi; vars(_winapi).pop("CopyFile2", None)' >"$drive/venv/Lib/site-packages/wine.pth"
}

install_packages() {
    need uv
    (cd "$checkout" && uv pip install --quiet --target "$drive/venv/Lib/site-packages" \
        --python-platform x86_64-pc-windows-msvc --python-version 3.12 \
        --constraints constraints.txt --editable ".[dev]")
}

python() {
    # Linux's certificates would hide that Windows has none, and imports are slow with no bytecode.
    # The pipe is there because Python cannot start under Wine 8 with its output sent to a file.
    env -u SSL_CERT_FILE -u SSL_CERT_DIR -u PYTHONDONTWRITEBYTECODE PYTHONPATH="Z:$checkout" \
        wine 'C:\venv\Scripts\python.exe' "$@" 2>&1 | cat
}

need wine
[ -e "$drive/venv/Scripts/python.exe" ] || install_python
install_packages

[ $# -gt 0 ] || set -- -m pytest -m "smoke or not programs"
python "$@"
