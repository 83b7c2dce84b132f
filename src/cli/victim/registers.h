/* SPDX-License-Identifier: GPL-2.0-only */
/* with_known_registers() gives this to bx, and the next values to bp and r12 to r15. */
#ifndef REGISTERS_H
#define REGISTERS_H

#define FIRST_KNOWN_VALUE 0x7e570000

#endif
