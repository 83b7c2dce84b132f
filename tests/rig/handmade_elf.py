"""Writes x86-64 ELF files with any CFI, for tests of the parser of unwind tables."""

from struct import pack

# Each address is also the offset in the file.
TEXT = 0x2000
FILE_HEADER_SIZE, PROGRAM_HEADER_SIZE = 64, 56
PT_LOAD, PT_GNU_EH_FRAME, READ, EXECUTE = 1, 0x6474e550, 4, 1
UDATA4, OMIT = 0x03, 0xff
# The CFA is rsp + 8, and the return address lies below it.
AT_ENTRY = bytes([0x0c, 7, 8, 0x90, 1])
ADVANCE = b"\x41"


def uleb128(number):
    if number < 0x80:
        return bytes([number])
    return bytes([number & 0x7f | 0x80]) + uleb128(number >> 7)


def cfa_offset(number):
    return b"\x0e" + uleb128(number)


class HandmadeElf:
    """The headers, the text, which is a hole, .eh_frame, and .eh_frame_hdr. It has no sections."""

    def __init__(self, text_size=0x1000):
        self.text_size, self.eh_frame = text_size, TEXT + text_size
        self.records, self.fdes, self.more_segments = bytearray(), [], []
        self.first_cie = self.add_cie()

    def add_record(self, contents):
        """Returns its address."""
        address = self.eh_frame + len(self.records)
        self.records += pack("<I", len(contents)) + contents
        return address

    def add_cie(self, instructions=AT_ENTRY, letters=b"zR"):
        return self.add_record(b"\0\0\0\0\1" + letters + bytes([0, 1, 0x78, 16, 1, UDATA4])
                               + instructions)

    def add_fde(self, start, size, instructions=b"", cie=None):
        back = self.eh_frame + len(self.records) + 4 - (cie or self.first_cie)
        self.fdes.append(self.add_record(pack("<iIIB", back, start, size, 0) + instructions))

    def patch(self, address, data):
        self.records[address - self.eh_frame:address - self.eh_frame + len(data)] = data

    def write(self, path, listed=True, count=None):
        """Unless `listed`, .eh_frame_hdr has no table. `count` is what it claims to hold."""
        hdr = pack("<4BII", 1, UDATA4, UDATA4, UDATA4 if listed else OMIT, self.eh_frame,
                   count or len(self.fdes))
        hdr += b"".join(pack("<II", TEXT, address) for address in self.fdes if listed)
        data = self.records + bytes(4) + hdr
        segments = [(PT_LOAD, READ | EXECUTE, TEXT, self.text_size),
                    (PT_LOAD, READ, self.eh_frame, len(data)),
                    (PT_GNU_EH_FRAME, READ, self.eh_frame + len(data) - len(hdr), len(hdr)),
                    *self.more_segments]
        with open(path, "wb") as file:
            file.write(pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 3, 62, 1, 0, FILE_HEADER_SIZE, 0,
                            0, FILE_HEADER_SIZE, PROGRAM_HEADER_SIZE, len(segments), 0, 0, 0))
            for kind, flags, start, size in segments:
                file.write(pack("<II6Q", kind, flags, start, start, start, size, size, 1))
            file.seek(self.eh_frame)
            file.write(data)
        return path
