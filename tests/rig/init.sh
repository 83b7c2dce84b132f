#!/bin/busybox sh
# shellcheck shell=sh
# SPDX-License-Identifier: GPL-2.0-only
# The guest's first process. It runs the script /work/command for each line on the second serial
# port and answers with the exit status, until it reads "off".
set -e

/bin/busybox --install -s /bin
for module in /modules/*.ko; do
	[ ! -e "$module" ] || insmod "$module"
done

share="-t 9p -o trans=virtio,version=9p2000.L,msize=512000"
# shellcheck disable=SC2086 # several options
{
	mount $share,ro,cache=loose tools /root
	mount $share work /root/work
}
mount -t devtmpfs dev /root/dev
mount -t proc proc /root/proc
mount -t sysfs sys /root/sys
mount -t tmpfs tmp /root/tmp
mount -t tmpfs run /root/run
mount -t tracefs tracefs /root/sys/kernel/tracing
mount -t debugfs debugfs /root/sys/kernel/debug
ln -s /proc/self/fd /root/dev/fd
ip link set lo up

# Uprobes and fast starts need the programs in memory.
cp -r /root/work/bin /root/tmp/

set +e
exec 3<>"/root/dev/$COMMAND_TTY"
stty -echo <&3
# One shell serves all commands, because starting a program is slow under emulation.
# shellcheck disable=SC2016 # expanded by that shell
chroot /root /usr/bin/env PATH=/tmp/bin:/usr/bin:/usr/sbin HOME=/tmp bash -c '
	cd /tmp
	echo ready >&3
	while read -r request <&3 && [ "$request" != off ]; do
		(. /work/command) </dev/null >/work/stdout 2>/work/stderr 3>&-
		echo "$?" >&3
	done'
poweroff -f
