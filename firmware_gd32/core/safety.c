#include "safety.h"

enum {
    SAFE_STATE = OUTPUT_RAIN_FLAP,
    HEATERS = OUTPUT_KILL_HEATER | OUTPUT_DRY_HEATER,
    HYSTERESIS_C = 2,
    /* Beyond these, the thermistor is open or shorted. */
    COLDEST_TRUE_C = -30,
    HOTTEST_TRUE_C = 200,
};

typedef struct {
    uint8_t sensor;
    uint16_t heater, overheated, probe_fault;
} chamber_t;

static const chamber_t CHAMBERS[] = {
    {SENSOR_KILL_C, OUTPUT_KILL_HEATER, FAULT_KILL_OVERHEATED, FAULT_KILL_PROBE},
    {SENSOR_DRY_C, OUTPUT_DRY_HEATER, FAULT_DRY_OVERHEATED, FAULT_DRY_PROBE},
};
enum { CHAMBER_COUNT = sizeof CHAMBERS / sizeof *CHAMBERS };

_Static_assert(COUNTS_PER_KILL_C == COUNTS_PER_DRY_C, "one scale serves both chambers");

static int32_t degrees(int32_t celsius)
{
    return celsius * COUNTS_PER_KILL_C;
}

static uint16_t chamber_faults(const chamber_t *chamber, const inputs_t *inputs, uint16_t before)
{
    /* Overheating stays until someone opens the machine, and so has had a look. */
    uint16_t latched = inputs->service_switch ? 0 : before & chamber->overheated;
    int32_t temperature = inputs->values[chamber->sensor];
    if (inputs->qualities[chamber->sensor] != QUALITY_GOOD ||
        temperature < degrees(COLDEST_TRUE_C) || temperature > degrees(HOTTEST_TRUE_C))
        return latched | chamber->probe_fault;
    return temperature >= degrees(CUT_OFF_C) ? chamber->overheated : latched;
}

static bool known_dry(const inputs_t *inputs)
{
    /* A silent plate counts as rain: a night lost is cheaper than a flooded kill chamber. */
    return inputs->qualities[SENSOR_RAIN] == QUALITY_GOOD && !inputs->values[SENSOR_RAIN];
}

static uint16_t allowed_outputs(const safety_t *safety, const inputs_t *inputs)
{
    if (inputs->service_switch || safety->faults || !safety->leased)
        return SAFE_STATE;
    if (!known_dry(inputs))
        return (uint16_t)((safety->order.outputs & ~(OUTPUT_LAMP | HEATERS)) | OUTPUT_RAIN_FLAP);
    return safety->order.outputs;
}

static bool wants_heat(const safety_t *safety, const chamber_t *chamber, const inputs_t *inputs)
{
    int32_t band = safety->relays & chamber->heater ? HYSTERESIS_C : -HYSTERESIS_C;
    return inputs->values[chamber->sensor] < degrees(safety->order.set_point_c + band);
}

void safety_order(safety_t *safety, const order_t *order, uint32_t now_ms)
{
    safety->order = *order;
    if (order->set_point_c > MAX_SET_POINT_C)
        safety->order.set_point_c = MAX_SET_POINT_C;
    safety->ordered_at_ms = now_ms;
    safety->leased = true;
}

void safety_update(safety_t *safety, const inputs_t *inputs, uint32_t now_ms)
{
    /* Kept as a flag, so that an old lease does not come back when the clock wraps. */
    if (now_ms - safety->ordered_at_ms >= LEASE_MS)
        safety->leased = false;

    uint16_t faults = 0, resting = 0;
    for (const chamber_t *chamber = CHAMBERS; chamber < CHAMBERS + CHAMBER_COUNT; chamber++) {
        faults |= chamber_faults(chamber, inputs, safety->faults);
        if (!wants_heat(safety, chamber, inputs))
            resting |= chamber->heater;
    }
    safety->faults = faults;
    safety->allowed = allowed_outputs(safety, inputs);
    safety->relays = (uint16_t)(safety->allowed & ~resting);
}
