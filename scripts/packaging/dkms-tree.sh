#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What `make install` and `make uninstall` do to DKMS. They touch only their own copies of
# the source, never a package's or a person's.
set -eo pipefail
shopt -s nullglob

mark=.from-make-install
# shellcheck source=/dev/null
. ./dkms.conf

refuse() {
	echo "$1 Nothing was changed." >&2
	exit 1
}

remove_own_copies() {
	local copy version

	for copy in /usr/src/callchain_fix-*; do
		[ -e "$copy/$mark" ] || continue
		version=${copy#/usr/src/callchain_fix-}
		[ ! -d "/var/lib/dkms/callchain_fix/$version" ] ||
			dkms remove "callchain_fix/$version" --all
		rm -rf "$copy"
	done
}

install_for() {
	local headers=/lib/modules/$1/build copy=/usr/src/callchain_fix-$PACKAGE_VERSION

	command -v dkms >/dev/null || refuse "dkms is not installed."
	[ -d "$headers" ] ||
		refuse "Kernel $1 has no headers: install them, or choose another with KVER=."
	if why=$(callchain_fix_lacks "$1" "$headers"); then
		refuse "The module cannot be built for kernel $1, because $why."
	fi
	for other in "$copy" /var/lib/dkms/callchain_fix/*/source; do
		[ ! -e "$other" ] || [ -e "$other/$mark" ] ||
			refuse "$(realpath "$other") was installed in another way: remove it first."
	done

	# The old version goes only once the new one is known to build.
	trial=$(mktemp -d)
	trap 'rm -rf "$trial"' EXIT
	make -s install-source DESTDIR="$trial"
	make -s -j "$(nproc)" -C "$headers" M="$trial$copy" modules ||
		refuse "The module does not build for kernel $1."

	remove_own_copies
	make -s install-source
	touch "$copy/$mark"
	dkms install "callchain_fix/$PACKAGE_VERSION" -k "$1"
}

[ "$EUID" -eq 0 ] || refuse "This needs root, or DESTDIR."
unset MAKEFLAGS
case $1 in
install) install_for "$2" ;;
uninstall) remove_own_copies ;;
esac
