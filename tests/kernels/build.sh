#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Build a small kernel from Debian's source in the current directory.
# Usage: build.sh SERIES [NAME.patch | NAME.names | NAME.config]...
set -euo pipefail

here=$(dirname "$0")
tar -x --strip-components=1 -f "/usr/src/linux-source-$1.tar.xz"
shift

rename_everywhere() {
	grep -rlZF "$1" . | xargs -0 sed -i "s/$1/$2/g"
	find . -type f -name "*$1*" | while read -r path; do mv "$path" "${path//$1/$2}"; done
}

fragments=()
for file; do
	case $file in
	*.patch) patch -p1 --fuzz=0 <"$here/$file" ;;
	*.names) grep -v '^#' "$here/$file" | while read -r old new; do
		rename_everywhere "$old" "$new"
	done ;;
	*.config) fragments+=("$here/$file") ;;
	esac
done

make tinyconfig
scripts/kconfig/merge_config.sh -m .config "${fragments[@]}" >/dev/null
make olddefconfig

# Kconfig silently drops an option whose dependencies are not met.
if grep -h ^CONFIG_ "${fragments[@]}" | grep -vxFf .config; then
	echo "Kconfig refused the options above" >&2
	exit 1
fi

make -j"$(nproc)" bzImage modules
