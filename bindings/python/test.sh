#!/bin/sh
# The Python half of scripts/test-bindings, which runs it in an empty folder.
set -eu
source="$TOOLFOLD_CHECKOUT/bindings/python"

python3 -m venv venv
venv/bin/pip install --quiet uv==0.14.0
MATURIN_PEP517_ARGS="--profile $TOOLFOLD_BINDINGS_PROFILE" venv/bin/pip install --quiet "$source"
# It must work before any framework is there.
venv/bin/python -c 'import toolfold; toolfold.Fold([{"name": "get_time"}]).activate("time")'
venv/bin/uv pip install --quiet --python venv --requirements "$source/tests/requirements.txt"

PATH="$PWD/venv/bin:$PATH"
(cd "$source" && ruff format --check && ruff check && mypy)
python -m mypy.stubtest toolfold._native

cp -R "$source/tests" .
"$TOOLFOLD_CHECKOUT/bindings/testing/isolated" pytest --quiet tests
