/* All that the portable core asks of a board. No call may block. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/protocol.h"

typedef struct {
    int32_t values[SENSOR_COUNT];
    uint8_t qualities[SENSOR_COUNT];
    bool service_switch;
} inputs_t;

/* Milliseconds since reset. It wraps after 49 days, so only differences mean anything. */
uint32_t hal_now_ms(void);

void hal_read_inputs(inputs_t *inputs);

/* A mask of OUTPUT_ bits. Here a heater's bit is its relay, and the rain flap's means open. */
void hal_write_outputs(uint16_t outputs);

/* False when no byte from the Pi is waiting. */
bool hal_receive(uint8_t *byte);

void hal_send(const uint8_t *bytes, size_t count);
