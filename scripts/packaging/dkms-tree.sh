#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# For `make install` and `make uninstall`: `check RELEASE` refuses a kernel that DKMS cannot build
# for, and `remove` takes every version of the module out of DKMS.
set -eo pipefail
shopt -s nullglob

refuse() {
	echo "$1 Nothing was changed." >&2
	exit 1
}

[ "$EUID" -eq 0 ] || refuse "This needs root, or DESTDIR."
[[ $(pwd -P) != /usr/src/callchain_fix-* ]] ||
	refuse "DKMS owns /usr/src/callchain_fix-*: move this tree elsewhere."

case $1 in
check)
	command -v dkms >/dev/null || refuse "dkms is not installed."
	[ -d "/lib/modules/$2/build" ] ||
		refuse "Kernel $2 has no headers: install them, or choose another with KVER=."
	# shellcheck source=/dev/null
	. ./dkms.conf
	if why=$(callchain_fix_lacks "$2" "/lib/modules/$2/build"); then
		refuse "The module cannot be built for kernel $2, because $why."
	fi
	;;
remove)
	for link in /var/lib/dkms/callchain_fix/*/source; do
		version=$(basename "$(dirname "$link")")
		dkms remove "callchain_fix/$version" --all
		rm -rf "/usr/src/callchain_fix-$version"
	done
	;;
esac
