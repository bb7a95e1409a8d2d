/* Timers add up elapsed time and stop at their limit, so no wrap of the clock can undo one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE };

/* Milliseconds since the last pass, by each of the two clocks in hal.h. */
typedef struct {
    uint32_t real, physics;
} elapsed_t;

/* True once the timer is at its limit. */
bool timer_fill(uint32_t *timer, uint32_t elapsed, uint32_t limit);

/* True once it is empty. It empties `rate` times as fast as it fills. */
bool timer_drain(uint32_t *timer, uint32_t elapsed, uint32_t rate);

/* True once `condition` has held for `limit` without a break. */
bool timer_held(uint32_t *timer, bool condition, uint32_t elapsed, uint32_t limit);
