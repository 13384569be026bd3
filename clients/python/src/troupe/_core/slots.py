"""Maps keys to hash slots."""

from binascii import crc_hqx

from troupe._core.call import Argument
from troupe._core.strings import to_bytes

SLOT_COUNT = 16384


def get_key_slot(key: Argument) -> int:
    key_bytes = to_bytes(key)
    hash_tag, closing_brace, _ = key_bytes.partition(b"{")[2].partition(b"}")
    hashed_bytes = hash_tag if hash_tag and closing_brace else key_bytes
    return crc_hqx(hashed_bytes, 0) % SLOT_COUNT
