/* SPDX-License-Identifier: GPL-2.0-only */
/* Generated code, with the true shape of its frame before each instruction. */
#ifndef SHAPES_H
#define SHAPES_H

#include <arch/code.h>

static u8 text[512];
static int shapes[sizeof(text)], length;

static void emit(const char *bytes, int size, enum frame_shape shape)
{
	memcpy(text + length, bytes, size);
	shapes[length] = shape;
	length += size;
}

#define EMIT(bytes, shape) emit(bytes, sizeof(bytes) - 1, shape)

#endif
