#!/usr/bin/env bash
# Runs Benchside in a Windows Python under Wine, and exits non-zero if anything fails.
#
#   tests/windows/wine.sh                   the core tests, a short `demo`, and `analyze`
#   tests/windows/wine.sh -m pytest PATH    anything else: the arguments go to python.exe
#
# Needs x86-64 Linux with Debian's `wine` and `binutils`, `micromamba` and `uv` on the PATH, and,
# the first time, access to conda-forge and PyPI. All that it sets up, about 3 GB, is kept in
# ~/.cache/benchside-wine, which can be deleted at any time.
set -euo pipefail

project=$(cd "$(dirname "$0")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/benchside-wine
core=(streams journal hub client recording service drivers simulators cli/test_commands.py windows)

export WINEPREFIX=$cache/prefix WINEDEBUG=-all
# NumPy needs Microsoft's C runtime, which comes with this Python. The rest stops Wine's dialogs.
export WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe,winedbg.exe="
export WINEPATH="Z:$cache/python;Z:$cache/python/Library/bin"
unset PYTHONDONTWRITEBYTECODE
export PYTEST_ADDOPTS="-p no:cacheprovider"

# Python cannot start under Wine with a Linux file as its input or output.
piped() {
    wine cmd /c exit &>/dev/null # Wine's services start here, or they would hold the pipe open.
    # Compiled files stay apart from those of the Linux Python.
    : | PYTHONPYCACHEPREFIX=Z:$cache/bytecode NUMBA_CACHE_DIR=Z:$cache/numba wine "$@" 2>&1 | cat
}

python() { piped "$cache/venv/Scripts/python.exe" "$@"; }

install_python() {
    mkdir -p "$cache"
    wine winecfg -v win10
    # Wheels written in Rust need ProcessPrng, which Wine 8 has only under its older name.
    echo "EXPORTS ProcessPrng = advapi32.SystemFunction036" >"$cache/random.def"
    ld -m i386pep --shared -e 0 "$cache/random.def" \
        -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
    micromamba create -qy -p "$cache/python" --platform win-64 -c conda-forge python=3.11
    rm -rf "$cache/python/lib" # To Windows it is the same name as Lib.
    piped "$cache/python/python.exe" -m venv --without-pip "Z:$cache/venv"
}

install_packages() {
    local packages=$cache/venv/Lib/site-packages
    uv pip install -q --system-certs --target "$packages" --reinstall-package benchside \
        --python-platform x86_64-pc-windows-msvc --python-version 3.11 \
        -c "$project/requirements.lock" -e "$project[test,tables]"
    sed -i 's|^/|Z:/|' "$packages"/*benchside.pth
    # Wine 8 lacks this function, which pyserial looks up on import but calls only after an error.
    sed -i 's/cfgmgr32.CM_MapCrToWin32Err/cfgmgr32.CM_Get_Parent/' \
        "$packages/serial/tools/list_ports_windows.py"
}

[[ -e $cache/venv/Scripts/python.exe ]] || install_python
wanted=$(sha256sum "$project"/{pyproject.toml,requirements.lock})
if [[ ! -e $cache/installed || $(<"$cache/installed") != "$wanted" ]]; then
    install_packages
    echo "$wanted" >"$cache/installed"
fi

if (($#)); then
    python "$@"
    exit
fi

cd "$project"
python -m pytest "${core[@]/#/tests/}"

cd "$(mktemp -d -p "$cache")"
trap 'rm -rf "$PWD"' EXIT
python -m benchside.cli demo --seconds 20 --out demo
python -m benchside.cli analyze demo/runs/*.h5 -o again.h5
