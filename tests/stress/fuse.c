// SPDX-License-Identifier: GPL-2.0-only
/*
 * A FUSE server with one file, the specimen. It serves the code and then stalls, with a page of the
 * file locked, while the code goes on running. Whoever else reads the file would wait for ever.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "files.h"

#define FOR_EVER 1000000

static struct {
	struct fuse_in_header header;
	union {
		struct fuse_read_in read;
		char room[2 * FUSE_MIN_READ_BUFFER];
	};
} request;
static int device;

static void reply(int error, const void *body, size_t size)
{
	struct fuse_out_header header = { sizeof(header) + size, -error, request.header.unique };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)body, size } };

	require(writev(device, parts, ARRAY_SIZE(parts)), "answer FUSE");
}

#define REPLY(type, ...) reply(0, &(struct type){ __VA_ARGS__ }, sizeof(struct type))

static size_t code_page(void)
{
	return specimen_image.entry & -PAGE;
}

static void answer(void)
{
	const struct fuse_attr file = {
		.ino = 2, .size = specimen_image.size, .mode = S_IFREG | 0555, .nlink = 1,
	};

	switch (request.header.opcode) {
	case FUSE_INIT:
		/* Without readahead, so that no page comes unasked. */
		REPLY(fuse_init_out, FUSE_KERNEL_VERSION, FUSE_KERNEL_MINOR_VERSION);
		break;
	case FUSE_LOOKUP:
		REPLY(fuse_entry_out, .nodeid = file.ino, .entry_valid = FOR_EVER,
		      .attr_valid = FOR_EVER, .attr = file);
		break;
	case FUSE_OPEN:
		REPLY(fuse_open_out, .open_flags = FOPEN_KEEP_CACHE);
		break;
	case FUSE_READ:
		if (request.read.offset == code_page())
			reply(0, specimen_image.bytes + code_page(), PAGE);
		else if (request.read.offset == code_page() + PAGE)
			shared->fuse_stalls++;
		else
			errx(1, "FUSE was asked for a page that no process has touched");
		break;
	case FUSE_INTERRUPT:
	case FUSE_FORGET:
		break;
	default:
		reply(EOPNOTSUPP, NULL, 0);
	}
}

static void run_client(void)
{
	int file = require(open(MOUNT_POINT "/specimen", O_RDONLY), "open a file on FUSE");
	const char *code = map_code(file, specimen_image.size, 0);

	/* That is the page of the unwind data. */
	if (!spawn())
		_exit(*(const volatile char *)(code + code_page() + PAGE));
	for (;; sleep_up_to(200 * slowness))
		run_specimen(code);
}

void stall_fuse(void)
{
	char options[64];

	device = require(open("/dev/fuse", O_RDWR), "open /dev/fuse");
	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
	require(unshare(CLONE_NEWNS) ?: mount("stalled", MOUNT_POINT, "fuse", 0, options),
		"mount FUSE");
	if (!spawn()) {
		/* Only the device's last close ends the requests that are never answered. */
		close(device);
		run_client();
	}
	for (;;) {
		require(read(device, &request, sizeof(request)), "read from FUSE");
		answer();
	}
}
