#!/bin/sh
# usage: build.sh FOLDER
# Puts the guest's kernel, the drivers for its channel to the host and the simulated PMUs into FOLDER.
set -eu

sources=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cd "$1"

# The metapackage depends on one package of headers, whose name holds the kernel's release.
headers=$(dpkg-query -W -f '${Depends}' linux-headers-cloud-amd64 2>/dev/null | cut -d ' ' -f 1)
release=${headers#linux-headers-}
if [ -z "$release" ] || [ ! -d "/usr/src/$headers" ]; then
    echo "The test guest needs Debian's linux-headers-cloud-amd64: run 'make setup'." >&2
    exit 1
fi
image=linux-image-$release=$(dpkg-query -W -f '${Version}' "$headers")

# The image is only unpacked. Installing it would change how the host boots.
unpack_kernel() {
    rm -rf download drivers unpacked
    mkdir download drivers
    if ! (cd download && apt-get -qq download "$image" 2>/dev/null); then
        echo "Updating the package lists to find $image."
        as_root=
        [ "$(id -u)" = 0 ] || as_root=sudo
        $as_root apt-get -qq update
        if ! (cd download && apt-get -qq download "$image"); then
            echo "Cannot download $image. If Debian has replaced it, upgrade linux-headers-cloud-amd64." >&2
            exit 1
        fi
    fi
    dpkg-deb --fsys-tarfile download/*.deb | tar -x -C download --wildcards './boot/vmlinuz-*' '*/virtio*.ko'
    mv "download/boot/vmlinuz-$release" vmlinuz
    find download -name '*.ko' -exec mv -t drivers {} +
    rm -rf download
    echo "$image" >unpacked
}

[ "$(cat unpacked 2>/dev/null)" = "$image" ] || unpack_kernel

# Kbuild writes beside its sources, so it is given a copy. The caller's make flags are not meant for it.
rm -rf module
cp -R "$sources/module" module
env -u MAKEFLAGS -u CFLAGS -u CPPFLAGS -u LDFLAGS \
    make -s -j "$(nproc)" -C "/usr/src/$headers" M="$PWD/module" CONFIG_DEBUG_INFO_BTF_MODULES= modules
cp module/spe.ko module/replay.ko .
ln -sfn "/usr/src/$headers" headers
