/* Cycles the power of a Pi that has been silent for longer than it said it would be. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint8_t patience; /* 0 for a Pi that has never spoken, or has taken its leave */
    uint32_t allowed_ms, silent_ms;
    uint32_t off_ms;
    uint32_t probation_ms; /* it has been restarted, and has not yet run for this much longer */
} pi_watch_t;

void pi_watch_start(pi_watch_t *watch, uint8_t patience);
void pi_watch_heard(pi_watch_t *watch, uint8_t patience);

/* True while its power is to be off. Someone at the open machine is left to work in peace. */
bool pi_watch_update(pi_watch_t *watch, bool leased, bool attended, uint32_t elapsed_ms);
