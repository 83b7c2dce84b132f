// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>

int (*const registrar)(struct shrinker *, const char *, ...) = register_shrinker;
