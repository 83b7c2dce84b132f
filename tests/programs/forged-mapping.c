// SPDX-License-Identifier: GPL-2.0-only
/* Makes an ELF file pose as a relocatable one, and spins in its text. For x86-64. */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support.h"

/* xor %ebp, %ebp; jmp . */
#define SPIN "\x31\xed\xeb\xfe"
#define SPIN_OFFSET 0x3000

int main(int argc, char **argv)
{
	int file = require(open(argv[1], O_RDWR), "open the file");
	char *image = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_SHARED, file, 0);
	Elf64_Ehdr *header = (Elf64_Ehdr *)image;

	require(image == MAP_FAILED ? -1 : 0, "map the file");
	header->e_type = ET_REL;
	for (int i = 0; i < header->e_shnum; i++)
		((Elf64_Shdr *)(image + header->e_shoff))[i].sh_addr = 0;
	memcpy(image + SPIN_OFFSET, SPIN, strlen(SPIN));
	puts("ready");
	fflush(stdout);
	((void (*)(void))(image + SPIN_OFFSET))();
	return 0;
}
