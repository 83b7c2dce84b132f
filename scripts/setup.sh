#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Install the Debian packages that the command, the tests, the demo and the linters lack.
set -euo pipefail

packages=(
	gcc libc6-dev make pkg-config clang libbpf-dev libelf-dev libjson-c-dev zlib1g-dev
	libdw-dev libbz2-dev liblzma-dev
	qemu-system-x86 bubblewrap cpio debian-archive-keyring gdb kmod xz-utils zstd e2fsprogs
	python3-pytest python3-pytest-xdist libcapstone-dev libc6-i386 lib32stdc++6
	g++ gcc-12-multilib golang-go rustc libclang-rt-dev lld mold valgrind
	qemu-system-arm gcc-i686-linux-gnu g++-aarch64-linux-gnu
	libc6-dev-i386-cross binutils flake8 git mandoc perl shellcheck
	mmdebstrap librsvg2-bin fonts-dejavu-core
)

missing=()
for package in "${packages[@]}"; do
	status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
	[ "$status" = installed ] || missing+=("$package")
done

# The tests also ask apt's package lists for the mirror.
mirror=$(apt-get indextargets "Label: Debian")
if [ ${#missing[@]} -eq 0 ] && [ -n "$mirror" ]; then
	exit 0
fi

echo "== installing ${missing[*]:-the package lists}" >&2
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
[ "$EUID" -eq 0 ] || apt=(sudo "${apt[@]}")
"${apt[@]}" update
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null
