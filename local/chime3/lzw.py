"""Writing the .z format of Unix compress, which gzip reads but no current tool writes."""

_WIDEST = 16


def compress(content: bytes) -> bytes:
    """The table is never cleared. So each width lasts a multiple of 8 codes, and the format's padding never applies."""
    table, codes, run = {bytes([value]): value for value in range(256)}, [], b""
    for position in range(len(content)):
        if (longer := run + content[position : position + 1]) in table:
            run = longer
            continue
        codes.append(table[run])
        if len(table) + 1 < 1 << _WIDEST:
            table[longer] = len(table) + 1  # code 256 would clear the table
        run = longer[-1:]
    codes += [table[run]] if run else []
    packed = bytearray([0x1F, 0x9D, 0x80 | _WIDEST])
    for first in range(0, len(codes), 8):
        width, group = min((256 + first).bit_length(), _WIDEST), codes[first : first + 8]
        bits = sum(code << width * place for place, code in enumerate(group))
        packed += bits.to_bytes(-(-width * len(group) // 8), "little")
    return bytes(packed)
