"""COBS frames with a CRC-16, as firmware_gd32/protocol.toml describes them."""

import binascii

from cobs import cobs

from .wire import LAYOUTS, Message

END = b"\0"
KINDS = dict(enumerate(LAYOUTS, start=1))
TYPES = {kind: number for number, kind in KINDS.items()}


def _crc(plain: bytes) -> bytes:
    return binascii.crc_hqx(plain, 0xFFFF).to_bytes(2, "little")


def encode(sequence: int, message: Message) -> bytes:
    plain = bytes([TYPES[type(message)], sequence]) + LAYOUTS[type(message)].pack(*message)
    # The leading zero ends whatever noise the other side has heard since the last frame.
    return END + bytes(cobs.encode(plain + _crc(plain))) + END


def decode(frame: bytes) -> tuple[int, Message] | None:
    """The sequence number and the message, or None for anything that is not a sound frame."""
    try:
        decoded = cobs.decode(frame.strip(END))
    except cobs.DecodeError:
        return None
    plain, crc = decoded[:-2], decoded[-2:]
    kind = KINDS.get(plain[0]) if plain and crc == _crc(plain) else None
    if kind and len(plain) == 2 + LAYOUTS[kind].size:
        return plain[1], kind(*LAYOUTS[kind].unpack(plain[2:]))
    return None
