#include "chamber.h"

#include "timer.h"

enum {
    HYSTERESIS_C = 2,
    /* Beyond these, the thermistor is open or shorted. */
    COLDEST_TRUE_C = -30,
    HOTTEST_TRUE_C = 200,
    /* More than a heater's afterglow adds, and hotter than the sun or its neighbour makes it. */
    STUCK_RISE_C = 12,
    STUCK_ABOVE_C = 60,
    LEAST_RISE_C = 3,
    /* Night air is cooler than this, so above it the thermistor feels at least some of the heat. */
    FEELS_HEAT_C = 45,
    RISE_FROM_COLD_WITHIN = 5 * MINUTE,
    /* Longer than the Pi preheats, so that a heater too weak for one cold night latches nothing. */
    RISE_FROM_WARM_WITHIN = 90 * MINUTE,
    HOT_WITHIN_C = 20,
    /* A minute of heat in vain takes this many minutes off to be forgotten. */
    FORGETTING = 8,
};

_Static_assert(COUNTS_PER_KILL_C == COUNTS_PER_DRY_C, "one scale serves both chambers");

static int32_t degrees(int32_t celsius)
{
    return celsius * COUNTS_PER_KILL_C;
}

static bool warms_while_off(chamber_watch_t *watch, int32_t temperature, chamber_drive_t drive)
{
    if (drive.heating || !drive.powered || temperature < watch->coolest)
        watch->coolest = temperature;
    return temperature >= degrees(STUCK_ABOVE_C) &&
           temperature >= watch->coolest + degrees(STUCK_RISE_C);
}

/* The heater may be dead. Or it may be glowing, beside a thermistor that has fallen out. */
static bool heats_in_vain(chamber_watch_t *watch, int32_t temperature, chamber_drive_t drive,
                          uint32_t elapsed_ms)
{
    if (!drive.heating) {
        /* It drains rather than restarts, so that interruptions cannot hide the fault. */
        if (timer_drain(&watch->heating_in_vain_ms, elapsed_ms, 1))
            watch->warmed_to = temperature;
        return false;
    }
    bool cold = temperature < degrees(FEELS_HEAT_C);
    bool hot = !cold && temperature >= degrees(drive.set_point_c - HOT_WITHIN_C);
    if (hot || temperature >= watch->warmed_to + degrees(LEAST_RISE_C)) {
        watch->warmed_to = temperature;
        watch->heating_in_vain_ms = 0;
        return false;
    }
    if (temperature < watch->warmed_to)
        watch->warmed_to = temperature;
    uint32_t within_ms = cold ? RISE_FROM_COLD_WITHIN : RISE_FROM_WARM_WITHIN;
    return timer_fill(&watch->heating_in_vain_ms, FORGETTING * elapsed_ms, FORGETTING * within_ms);
}

uint16_t chamber_faults(const chamber_t *chamber, chamber_watch_t *watch, const inputs_t *inputs,
                        chamber_drive_t drive, uint32_t elapsed_ms)
{
    int32_t temperature = inputs->values[chamber->sensor];
    if (inputs->qualities[chamber->sensor] != QUALITY_GOOD ||
        temperature < degrees(COLDEST_TRUE_C) || temperature > degrees(HOTTEST_TRUE_C))
        return chamber->probe;
    if (!watch->known)
        *watch = (chamber_watch_t){.known = true, .coolest = temperature, .warmed_to = temperature};

    uint16_t faults = temperature >= degrees(CUT_OFF_C) ? chamber->overheated : 0;
    if (warms_while_off(watch, temperature, drive))
        faults |= chamber->stuck;
    if (heats_in_vain(watch, temperature, drive, elapsed_ms))
        faults |= chamber->cold;
    return faults;
}

bool chamber_wants_heat(const chamber_t *chamber, const inputs_t *inputs, chamber_drive_t drive)
{
    int32_t band = drive.heating ? HYSTERESIS_C : -HYSTERESIS_C;
    return inputs->values[chamber->sensor] < degrees(drive.set_point_c + band);
}
