/* SPDX-License-Identifier: GPL-2.0-only */
/* The ELF files that images.S builds in. */
#ifndef IMAGES_H
#define IMAGES_H

#include <stdint.h>

struct image {
	uint64_t size;
	char bytes[];
};

extern const struct image observer_image, subjects_image, locator_image;
extern const struct image victim64_image, victim32_image, described64_image, described32_image;

#endif
