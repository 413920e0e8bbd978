#!/bin/sh
# need.sh TEST NAME PACKAGE: unless TEST succeeds, install the Debian PACKAGE, or say how to.
set -eu
if sh -c "$1" >/dev/null 2>&1; then exit 0; fi

install="apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $3"
if ! command -v apt-get >/dev/null; then
    echo "$2 is missing. Install it with your package manager, for example: conda install -c conda-forge ${3%3}" >&2
    exit 1
elif [ "$(id -u)" = 0 ]; then
    echo "$2 is missing; installing the package $3."
    sh -c "$install"
elif sudo -n true 2>/dev/null; then
    echo "$2 is missing; installing the package $3 with sudo."
    sudo sh -c "$install"
else
    echo "$2 is missing. Install it with: sudo apt-get install $3" >&2
    exit 1
fi
