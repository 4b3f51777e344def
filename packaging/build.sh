#!/bin/sh
# Makes dist/recall. PYTHON names the interpreter to ship, if the default is not wanted.
set -eu
cd "$(dirname "$0")/.."
work=$PWD/build/executable
fastest=3.11

if ! command -v uv >/dev/null; then
    python3 -m venv build/uv
    build/uv/bin/pip install --quiet uv
    PATH=$PWD/build/uv/bin:$PATH
fi

if [ -z "${PYTHON:-}" ] && command -v micromamba >/dev/null; then
    PYTHON=$work/python$fastest/bin/python
    [ -x "$PYTHON" ] ||
        micromamba create --quiet --yes --prefix "$work/python$fastest" \
            --override-channels --channel conda-forge "python=$fastest"
elif [ -z "${PYTHON:-}" ]; then
    echo "No micromamba, so shipping python3. conda-forge's build may start faster." >&2
    PYTHON=python3
fi

UV_PROJECT_ENVIRONMENT=$work/venv UV_COMPILE_BYTECODE=0 \
    uv sync --quiet --locked --python "$PYTHON" --no-dev --group build

export ORT_DISABLE_TELEMETRY=1 # PyInstaller imports ONNX Runtime to inspect it
export PYINSTALLER_CONFIG_DIR="$work/cache"
"$work/venv/bin/pyinstaller" --noconfirm --clean --log-level ERROR \
    --workpath "$work/analysis" --distpath "$work" packaging/recall.spec
"$work/venv/bin/python" packaging/assemble.py "$work/recall" dist/recall
