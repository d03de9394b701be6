#!/bin/sh
# usage: wrap.sh FOLDER SYSROOT PAGE_BYTES PROGRAM...
# Fills FOLDER with a script for each AArch64 PROGRAM, of the same name, that runs it under qemu-user.
set -eu

folder=$1
# A Neoverse N1 has no pointer authentication, which is slow to emulate.
emulator="'$(command -v qemu-aarch64)' -cpu neoverse-n1 -L '$2'"
if qemu-aarch64 -p "$3" "$2/lib/ld-linux-aarch64.so.1" --list-diagnostics 2>&1 | grep -qx "dl_pagesize=$(printf %#x "$3")"; then
    emulator="$emulator -p $3"
else
    echo "This qemu-user cannot emulate pages of $3 bytes, so the tests run with the host's." >&2
fi
shift 3
rm -rf "$folder"
mkdir -p "$folder"
for program; do
    printf '#!/bin/sh\nexec %s "%s" "$@"\n' "$emulator" "$program" >"$folder/${program##*/}"
    chmod +x "$folder/${program##*/}"
done
