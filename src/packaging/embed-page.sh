#!/bin/sh
# embed-page.sh STYLE SCRIPT prints both files as C macros, and the script's SHA-256 in base 64, by which the
# page's Content-Security-Policy lets it run.
set -eu

define() {
    printf '#define %s \\\n' "$1"
    sed -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n" \\/' "$2"
    printf '""\n'
}

digest() {
    for byte in $(sha256sum < "$1" | sed -e 's/ .*//' -e 's/../& /g'); do
        printf '%b' "\\0$(printf %o "0x$byte")"
    done
}

define PAGE_STYLE "$1"
define PAGE_SCRIPT "$2"
hash=$(digest "$2" | base64)
test -n "$hash"
printf '#define PAGE_SCRIPT_HASH "%s"\n' "$hash"
