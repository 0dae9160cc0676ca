"""Writing the .z format of Unix compress, which gzip reads but no current tool writes."""

from steps_py.rounding import divide_up

_MAGIC = b"\x1f\x9d"
_BLOCK_MODE = 0x80  # in this mode, code 256 is kept for clearing the table
_MOST_BITS = 16
_CODES_IN_A_GROUP = 8


def compress(content: bytes) -> bytes:
    """The table is never cleared. So each width lasts a multiple of 8 codes, and the format's padding never applies."""
    codes = _encode(content)
    packed = bytearray(_MAGIC)
    packed.append(_BLOCK_MODE | _MOST_BITS)
    for first in range(0, len(codes), _CODES_IN_A_GROUP):
        group = codes[first : first + _CODES_IN_A_GROUP]
        width = min((256 + first).bit_length(), _MOST_BITS)
        bits = 0
        for place, code in enumerate(group):
            bits |= code << (width * place)
        packed += bits.to_bytes(divide_up(width * len(group), 8), "little")
    return bytes(packed)


def _encode(content: bytes) -> list[int]:
    table = {bytes([value]): value for value in range(256)}
    next_code = 257
    codes = []
    match = b""
    for value in content:
        longer = match + bytes([value])
        if longer in table:
            match = longer
            continue
        codes.append(table[match])
        if next_code < 2**_MOST_BITS:
            table[longer] = next_code
            next_code += 1
        match = bytes([value])
    if match:
        codes.append(table[match])
    return codes
