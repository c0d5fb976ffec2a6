#!/bin/sh
# arm_sysroot.sh FOLDER PACKAGES... unpacks Debian's arm64 packages into FOLDER/sysroot.
set -eu

folder=$1
shift
rm -rf "$folder/sysroot" "$folder/apt"
"$(dirname "$0")/apt.sh" "$folder/apt" arm64 install -d -y --no-install-recommends "$@"
for package in "$folder"/apt/archives/*.deb; do
    dpkg -x "$package" "$folder/sysroot"
done
rm -r "$folder/apt"

# An absolute link would lead out to the host's files.
find "$folder/sysroot" -lname '/*' | while read -r link; do
    ln -sfnr "$folder/sysroot$(readlink "$link")" "$link"
done
