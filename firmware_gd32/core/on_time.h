/* Longest on-times. An output that has used up its time stops the trap until it has rested. */
#pragma once

#include "../hal.h"

enum { TIMED_OUTPUTS = 8 };

typedef struct {
    uint32_t used_ms[TIMED_OUTPUTS];
    bool resting[TIMED_OUTPUTS];
} on_times_t;

/* `on` is what has been on for the last `elapsed_ms`. */
uint16_t on_time_faults(on_times_t *times, uint16_t on, uint32_t elapsed_ms);
