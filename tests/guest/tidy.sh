#!/bin/sh
# usage: tidy.sh FOLDER SOURCE...
# Runs clang-tidy on the module's sources as Kbuild compiled them in FOLDER.
set -eu

build=$(cd "$1" && pwd)
shift

# Only the preprocessor's flags are kept: clang does not know many of the others. The kernel's headers are
# marked as the system's, because their findings are not ours to fix.
flags=$(head -n 1 "$build/module/.main.o.cmd" | tr -d "'" |
    grep -oE ' (-[ID]|-include |-std=|-nostdinc)[^ ]*' |
    sed "s|-I\./|-I$build/headers/|; s|-I|-isystem |")

# The kernel's macros turn integers into pointers wherever they touch per-CPU data.
# shellcheck disable=SC2086 # one word for each flag
clang-tidy --quiet --checks=-performance-no-int-to-ptr "$@" -- $flags -O2 -fshort-wchar -Wno-gnu
