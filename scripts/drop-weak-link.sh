#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# DKMS runs this after it has built for the kernel $1. RHEL's and Amazon's kernel packages link in
# the module of an older kernel, which refuses to load, and DKMS would not replace that.
[ ! -d "/lib/modules/$1/weak-updates" ] ||
	find "/lib/modules/$1/weak-updates" -type l -name 'callchain_fix.ko*' -delete
