#!/usr/bin/env bash
# Installs a wheel or a git URL with no extras, outside the checkout and with an empty export cache.
# Then runs both models, in process without a network and as a Ray job, and compares the results.
# Usage: installed.sh WHEEL_OR_URL
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$root/.venv/bin/uv" venv --quiet --python "$root/.venv/bin/python" "$work/venv"
"$root/.venv/bin/uv" pip install --quiet --python "$work/venv/bin/python" "$1"
cd "$work"
cp -r "$root/examples" .
export PATH=$work/venv/bin:$PATH FACTSUM_CACHE=$work/cache
unset PYTHONPATH PYTHONDONTWRITEBYTECODE RAY_ADDRESS

factsum --version
python -c 'import torch; print("torch", torch.__version__)'
ls venv/lib/python*/site-packages/{summarizer,ray_jobs}/py.typed >/dev/null
grep '^hf download' "$root/docs/install.md" | sh -e >/dev/null
for model in facts fusion; do
  HF_HOME=$work/none HF_HUB_CACHE=$work/none unshare --net --map-root-user \
    factsum summarize examples --model $model --format jsonl --base minilm --base t5 >$model.jsonl
  factsum summarize examples --model $model --format jsonl -o $model
  test "$(wc -l <$model.jsonl)" = 3
  diff $model.jsonl <(cat $model/part-*.jsonl)
done
factsum report fusion -o page.html
