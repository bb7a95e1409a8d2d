#include "safety.h"

enum {
    SAFE_STATE = OUTPUT_RAIN_FLAP,
    HEATERS = OUTPUT_KILL_HEATER | OUTPUT_DRY_HEATER,
    /* With any of these a heater may be out of control, and someone must look at it. */
    DANGEROUS = FAULT_KILL_OVERHEATED | FAULT_DRY_OVERHEATED | FAULT_KILL_STUCK | FAULT_DRY_STUCK |
                FAULT_KILL_COLD | FAULT_DRY_COLD,
    SERVICE_CLEARS_AFTER = 3 * SECOND,
    /* An empty 12 V battery springs back to about 12 V without its load. */
    BATTERY_LOW_MV = 11200,
    BATTERY_CHARGED_MV = 12400,
    LEAST_LAMP_MA = 100,
};

_Static_assert(COUNTS_PER_BATTERY_V == 1000 && COUNTS_PER_LAMP_A == 1000, "mV and mA");

static const chamber_t CHAMBERS[CHAMBER_COUNT] = {
    {SENSOR_KILL_C, OUTPUT_KILL_HEATER, FAULT_KILL_OVERHEATED, FAULT_KILL_STUCK, FAULT_KILL_COLD,
     FAULT_KILL_PROBE},
    {SENSOR_DRY_C, OUTPUT_DRY_HEATER, FAULT_DRY_OVERHEATED, FAULT_DRY_STUCK, FAULT_DRY_COLD,
     FAULT_DRY_PROBE},
};

static bool good(const inputs_t *inputs, int sensor)
{
    return inputs->qualities[sensor] == QUALITY_GOOD;
}

/* It takes both switches, because a loose wire can pass for either. */
static void clear_after_service(safety_t *safety, const inputs_t *inputs, uint32_t elapsed_ms)
{
    bool serviced = inputs->service_switch && inputs->door_open;
    if (!serviced && safety->service_ms == SERVICE_CLEARS_AFTER) {
        safety->latched = 0;
        for (int n = 0; n < CHAMBER_COUNT; n++)
            safety->chambers[n].known = false;
    }
    timer_held(&safety->service_ms, serviced, elapsed_ms, SERVICE_CLEARS_AFTER);
}

static void watch_battery(safety_t *safety, const inputs_t *inputs, uint32_t elapsed_ms)
{
    int32_t mv = inputs->values[SENSOR_BATTERY_V];
    bool measured = good(inputs, SENSOR_BATTERY_V), low = safety->battery_low;
    bool changing = low ? !measured || mv >= BATTERY_CHARGED_MV : measured && mv < BATTERY_LOW_MV;
    if (timer_held(&safety->battery_ms, changing, elapsed_ms, low ? MINUTE : 10 * SECOND)) {
        safety->battery_low = !low;
        safety->battery_ms = 0;
    }
}

/* The warning stays through the day, until the lamp is seen to draw current again. */
static void watch_lamp(safety_t *safety, const inputs_t *inputs, uint32_t elapsed_ms)
{
    bool measured = safety->relays & OUTPUT_LAMP && good(inputs, SENSOR_LAMP_A);
    bool dark = inputs->values[SENSOR_LAMP_A] < LEAST_LAMP_MA;
    if (timer_held(&safety->lamp_ms, measured && dark, elapsed_ms, 30 * SECOND))
        safety->lamp_dead = true;
    else if (measured && !dark)
        safety->lamp_dead = false;
}

static uint16_t allowed_outputs(const safety_t *safety, const inputs_t *inputs)
{
    if (inputs->door_open || inputs->service_switch || safety->faults || !safety->lease_ms)
        return SAFE_STATE;
    /* A silent plate counts as rain: a night lost is cheaper than a flooded kill chamber. */
    if (!good(inputs, SENSOR_RAIN) || inputs->values[SENSOR_RAIN])
        return (uint16_t)((safety->order.outputs & ~(OUTPUT_LAMP | HEATERS)) | OUTPUT_RAIN_FLAP);
    return safety->order.outputs;
}

void safety_order(safety_t *safety, const order_t *order)
{
    uint8_t set_point_c = order->outputs & HEATERS ? order->set_point_c : safety->order.set_point_c;
    safety->order = *order;
    safety->order.set_point_c = set_point_c < MAX_SET_POINT_C ? set_point_c : MAX_SET_POINT_C;
    safety->lease_ms = LEASE_MS;
}

void safety_update(safety_t *safety, const inputs_t *inputs, elapsed_t elapsed)
{
    timer_drain(&safety->lease_ms, elapsed.real, 1);
    clear_after_service(safety, inputs, elapsed.real);
    watch_battery(safety, inputs, elapsed.physics);
    watch_lamp(safety, inputs, elapsed.physics);

    uint16_t faults = on_time_faults(&safety->on_times, safety->allowed, elapsed.real);
    uint16_t resting = 0;
    for (int n = 0; n < CHAMBER_COUNT; n++) {
        const chamber_t *chamber = &CHAMBERS[n];
        chamber_drive_t drive = {safety->relays & chamber->heater, safety->heat_relay,
                                 safety->order.set_point_c};
        faults |= chamber_faults(chamber, &safety->chambers[n], inputs, drive, elapsed.physics);
        if (!chamber_wants_heat(chamber, inputs, drive))
            resting |= chamber->heater;
    }
    safety->latched |= faults & DANGEROUS;
    safety->faults = faults | safety->latched | (safety->battery_low ? FAULT_BATTERY_LOW : 0);
    safety->allowed = allowed_outputs(safety, inputs);
    safety->relays = (uint16_t)(safety->allowed & ~resting);
    safety->heat_relay = safety->allowed & HEATERS;
}
