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

# Without 9p, what has changed in /work comes and goes as an archive on the second disk.
mount -t devtmpfs dev /dev
if [ -b /dev/vdb ]; then
	mount -t ext4 -o ro /dev/vda /root
	mount -t tmpfs work /root/work
	dd if=/dev/vdb bs=10240 count="$RECORDS" status=none | tar -x -C /root/work
	export ARCHIVE=/dev/vdb
else
	share=trans=virtio,version=9p2000.L,msize=512000
	mount -t 9p -o $share,ro,cache=loose tools /root
	mount -t 9p -o $share work /root/work
fi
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
chroot /root /usr/bin/env PATH=/tmp/bin:/usr/bin:/usr/sbin HOME=/tmp bash -O globstar -c '
	cd /tmp
	echo ready >&3
	while read -r request records <&3 && [ "$request" != off ]; do
		if [ "$ARCHIVE" ]; then
			dd if="$ARCHIVE" bs=10240 count="$records" status=none | busybox tar -x -C /work
			: >/run/received
		fi
		(. /work/command) </dev/null >/work/stdout 2>/work/stderr 3>&-
		status=$?
		if [ "$ARCHIVE" ]; then
			changed=()
			for file in /work/**; do
				[[ -d $file || $file -ot /run/received ]] || changed+=("${file#/work/}")
			done
			busybox tar -c -f "$ARCHIVE" -C /work "${changed[@]}"
		fi
		echo "$status" >&3
	done'
poweroff -f
