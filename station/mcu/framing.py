"""COBS frames with a CRC-16, as firmware_gd32/protocol.toml describes them."""

import binascii

from cobs import cobs

from .wire import MESSAGES, Message

END = b"\0"


def _crc(plain: bytes) -> bytes:
    return binascii.crc_hqx(plain, 0xFFFF).to_bytes(2, "little")


def encode(sequence: int, message: Message) -> bytes:
    plain = bytes([message.TYPE, sequence]) + message.pack()
    # The leading zero ends whatever noise the other side has heard since the last frame.
    return END + bytes(cobs.encode(plain + _crc(plain))) + END


def decode(frame: bytes) -> tuple[int, Message] | None:
    """The sequence number and the message, or None for anything that is not a sound frame."""
    try:
        decoded = cobs.decode(frame.strip(END))
    except cobs.DecodeError:
        return None
    plain, crc = decoded[:-2], decoded[-2:]
    if crc == _crc(plain):
        for kind in MESSAGES:
            if len(plain) == 2 + kind.LAYOUT.size and plain[0] == kind.TYPE:
                return plain[1], kind.unpack(plain[2:])
    return None
