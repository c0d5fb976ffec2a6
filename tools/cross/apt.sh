#!/bin/sh
# apt.sh FOLDER ARCHITECTURE WORDS... runs apt-get on lists of its own, kept in FOLDER, so that the
# host's packages are left alone. ARCHITECTURE is one of Debian's, or "source".
set -eu

mkdir -p "$1/lists/partial" "$1/archives/partial" "$1/sources"
folder=$(realpath "$1")
architecture=$2
shift 2

kind=deb
if [ "$architecture" = source ]; then
    kind=deb-src
    architecture=$(dpkg --print-architecture)
fi

own_apt() {
    apt-get -qq -o Dir::Cache="$folder" -o Dir::State::Lists="$folder/lists" \
        -o Dir::State::status="$folder/status" -o Dir::Etc::SourceList="$folder/sources.list" \
        -o Dir::Etc::SourceParts="$folder/sources" -o Debug::NoLocking=true \
        -o APT::Sandbox::User="$(id -un)" -o APT::Architecture="$architecture" \
        -o APT::Architectures="$architecture" "$@"
}

if [ ! -e "$folder/updated" ]; then
    # The release itself, from the mirror that the host uses. Its updates come and go.
    # shellcheck disable=SC2016
    apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' |
        grep -m1 " $(. /etc/os-release && echo "$VERSION_CODENAME") main$" |
        sed "s/^/$kind /" >"$folder/sources.list"
    : >"$folder/status"
    own_apt update
    touch "$folder/updated"
fi
own_apt "$@"
