/* COBS frames with a CRC-16, as protocol.toml describes them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "protocol.h"

enum {
    FRAME_HEADER = 2,
    FRAME_CRC = 2,
    FRAME_MAX_PLAIN = FRAME_HEADER + sizeof(message_t) + FRAME_CRC,
    FRAME_MAX_WIRE = FRAME_MAX_PLAIN + 2, /* COBS's first code, and the closing zero */
};

typedef struct {
    uint8_t type;
    uint8_t sequence;
    size_t size;
    message_t message;
} frame_t;

typedef struct {
    uint8_t bytes[FRAME_MAX_WIRE - 1];
    size_t count;
    bool overflowed;
} frame_reader_t;

/* True when `byte` ends a sound frame, which is then in `frame`. Anything else is dropped. */
bool frame_read(frame_reader_t *reader, uint8_t byte, frame_t *frame);

/* Returns the number of bytes written to `wire`. */
size_t frame_write(const frame_t *frame, uint8_t wire[FRAME_MAX_WIRE]);
