#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Runs every formatter check and linter. `./dev lint` installs them and configures build/test first.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# files PATTERN...: the project's files, committed or not, separated by null bytes.
files() {
    local pattern
    for pattern; do
        find . \( -path ./build -o -path ./.deps -o -path ./.git \) -prune -o -type f -path "./$pattern" -print0
    done
}

echo "clang-format"
files '*.c' '*.h' '*.cpp' '*.hpp' | xargs -0 clang-format-19 --dry-run --Werror

echo "shellcheck"
files dev .ci/run '*.sh' 'packaging/debian/*' | xargs -0 shellcheck --external-sources

if actionlint=$(PATH=$PWD/.deps/actionlint/bin:$PATH command -v actionlint); then
    echo "actionlint"
    "$actionlint" .github/workflows/*.yml packaging/github/*.yml
fi

echo "flake8"
files '*.py' | xargs -0 flake8 --max-line-length 120

echo "mypy"
files 'src/*.py' 'scripts/*.py' 'bench/*.py' 'examples/*.py' |
    MYPYPATH=scripts xargs -0 --no-run-if-empty mypy --strict --explicit-package-bases --cache-dir build/mypy

echo "layers"
scripts/layers.py

echo "header comments"
scripts/header_comments.py

echo "clang-tidy"
scripts/tidy.py build/test
