// SPDX-License-Identifier: GPL-2.0-only
#include <asm/tlbflush.h>

bool (*const test)(void) = nmi_uaccess_okay;
/* Only an inline function is static already. */
static bool nmi_uaccess_okay(void);
