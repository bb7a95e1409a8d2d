#include "frame.h"

_Static_assert(FRAME_MAX_PLAIN < 254, "a longer frame would need COBS's 0xFF blocks");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "messages are copied as they lie");

static uint16_t crc16(const uint8_t *bytes, size_t count)
{
    uint16_t crc = 0xFFFF;
    for (size_t i = 0; i < count; i++) {
        crc ^= (uint16_t)(bytes[i] << 8);
        for (int bit = 0; bit < 8; bit++)
            crc = (uint16_t)(crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1);
    }
    return crc;
}

/* Each code is the distance to the next, and stands where a zero stood. */
static bool restore_zeros(uint8_t *bytes, size_t count)
{
    size_t at = 0;
    while (at < count) {
        uint8_t distance = bytes[at];
        bytes[at] = 0;
        at += distance;
    }
    return at == count;
}

bool frame_read(frame_reader_t *reader, uint8_t byte, frame_t *frame)
{
    if (byte != 0) {
        if (reader->count < sizeof reader->bytes)
            reader->bytes[reader->count++] = byte;
        else
            reader->overflowed = true;
        return false;
    }

    size_t count = reader->overflowed ? 0 : reader->count;
    reader->count = 0;
    reader->overflowed = false;
    if (count < 1 + FRAME_HEADER + FRAME_CRC || !restore_zeros(reader->bytes, count))
        return false;

    const uint8_t *plain = reader->bytes + 1;
    size_t checked = count - 1 - FRAME_CRC;
    if (crc16(plain, checked) != (plain[checked] | plain[checked + 1] << 8))
        return false;
    frame->type = plain[0];
    frame->sequence = plain[1];
    frame->size = checked - FRAME_HEADER;
    __builtin_memcpy(&frame->message, plain + FRAME_HEADER, frame->size);
    return true;
}

size_t frame_write(const frame_t *frame, uint8_t wire[FRAME_MAX_WIRE])
{
    uint8_t *plain = wire + 1;
    size_t checked = FRAME_HEADER + frame->size;
    plain[0] = frame->type;
    plain[1] = frame->sequence;
    __builtin_memcpy(plain + FRAME_HEADER, &frame->message, frame->size);
    uint16_t crc = crc16(plain, checked);
    __builtin_memcpy(plain + checked, &crc, FRAME_CRC);

    size_t end = 1 + checked + FRAME_CRC;
    wire[0] = wire[end] = 0;
    for (size_t at = end, next = end; at-- > 0;) {
        if (wire[at] == 0) {
            wire[at] = (uint8_t)(next - at);
            next = at;
        }
    }
    return end + 1;
}
