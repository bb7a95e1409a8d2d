/* All that the portable core asks of a board. No call may block. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/protocol.h"

typedef struct {
    int32_t values[SENSOR_COUNT];
    uint8_t qualities[SENSOR_COUNT];
    bool door_open;
    bool service_switch;
    uint8_t warnings; /* those of the board itself */
} inputs_t;

/* What outlives a reset, and with a coin cell a power cut too. */
typedef struct {
    uint16_t latched_faults;
    uint8_t patience;
} memory_t;

/* Milliseconds. They wrap after 49 days, so only differences mean anything. */
uint32_t hal_now_ms(void);

/* The time by which chambers warm. It differs only in a simulator that runs fast. */
uint32_t hal_physics_ms(void);

/* A RESET_ value. */
uint8_t hal_reset_cause(void);

void hal_read_inputs(inputs_t *inputs);

/* Masks of OUTPUT_ and GUARD_ bits. A heater's bit is its relay, and the rain flap's means open. */
void hal_write_outputs(uint16_t outputs, uint8_t guards);

/* False when no byte from the Pi is waiting. */
bool hal_receive(uint8_t *byte);

/* What there is no room for is dropped. */
void hal_send(const uint8_t *bytes, size_t count);

/* All zero when nothing has been kept. */
memory_t hal_recall(void);
void hal_remember(memory_t memory);

/* Unix time, or 0 while the clock is not set. */
uint32_t hal_time_s(void);
void hal_set_time(uint32_t time_s);
