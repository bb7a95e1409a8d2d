#include "pi_watch.h"

#include "protocol.h"
#include "timer.h"

enum {
    OFF_FOR = 10 * SECOND,
    LONGEST_BACK_OFF = 24 * HOUR,
    PROBATION = HOUR,
    /* The power may have been off for a change of card, and a first boot takes its time. */
    FIRST_WAIT = 3 * HOUR,
};

static uint32_t at_least(uint32_t ms, uint8_t patience)
{
    uint32_t asked_ms = (uint32_t)patience * PATIENCE_STEP_MIN * MINUTE;
    return ms > asked_ms ? ms : asked_ms;
}

void pi_watch_start(pi_watch_t *watch, uint8_t patience)
{
    *watch = (pi_watch_t){.patience = patience, .allowed_ms = at_least(FIRST_WAIT, patience)};
}

void pi_watch_heard(pi_watch_t *watch, uint8_t patience)
{
    /* A Pi that speaks once and hangs again keeps its back-off. */
    watch->allowed_ms = at_least(watch->probation_ms ? watch->allowed_ms : 0, patience);
    watch->patience = patience;
    watch->silent_ms = 0;
}

bool pi_watch_update(pi_watch_t *watch, bool leased, bool attended, uint32_t elapsed_ms)
{
    if (!timer_drain(&watch->off_ms, elapsed_ms, 1))
        return true;
    if (leased)
        timer_drain(&watch->probation_ms, elapsed_ms, 1);
    if (!timer_held(&watch->silent_ms, watch->patience && !attended, elapsed_ms, watch->allowed_ms))
        return false;
    uint32_t doubled_ms = 2 * watch->allowed_ms;
    watch->allowed_ms = doubled_ms < LONGEST_BACK_OFF ? doubled_ms : LONGEST_BACK_OFF;
    watch->silent_ms = 0;
    watch->off_ms = OFF_FOR;
    watch->probation_ms = PROBATION;
    return true;
}
