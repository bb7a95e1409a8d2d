#include "on_time.h"

#include "timer.h"

/* Time off gives time back, `recovery` times as fast. So a short break does not start it anew. */
static const struct {
    uint16_t output, fault;
    uint32_t longest_ms, recovery;
} LIMITS[TIMED_OUTPUTS] = {
    {OUTPUT_LAMP, FAULT_NIGHT_TOO_LONG, 20 * HOUR, 20},
    {OUTPUT_KILL_HEATER, FAULT_NIGHT_TOO_LONG, 20 * HOUR, 20},
    {OUTPUT_DRY_HEATER, FAULT_NIGHT_TOO_LONG, 20 * HOUR, 20},
    {OUTPUT_KILL_FLAP, FAULT_MOTOR_TOO_LONG, 4 * MINUTE, 2},
    {OUTPUT_DRY_FLAP, FAULT_MOTOR_TOO_LONG, 4 * MINUTE, 2},
    {OUTPUT_CONVEYOR, FAULT_MOTOR_TOO_LONG, 4 * MINUTE, 2},
    {OUTPUT_VIBRATOR, FAULT_MOTOR_TOO_LONG, 4 * MINUTE, 2},
    {OUTPUT_FILL_LIGHT, FAULT_MOTOR_TOO_LONG, 30 * MINUTE, 15},
};

uint16_t on_time_faults(on_times_t *times, uint16_t on, uint32_t elapsed_ms)
{
    uint16_t faults = 0;
    for (int n = 0; n < TIMED_OUTPUTS; n++) {
        if (on & LIMITS[n].output)
            times->resting[n] = timer_fill(&times->used_ms[n], elapsed_ms, LIMITS[n].longest_ms);
        else if (timer_drain(&times->used_ms[n], elapsed_ms, LIMITS[n].recovery))
            times->resting[n] = false;
        if (times->resting[n])
            faults |= LIMITS[n].fault;
    }
    return faults;
}
