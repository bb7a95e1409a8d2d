#include "contacts.h"

/* How long a level must last. Towards safety is quick, and back is slow. */
static const struct {
    uint16_t high_ms, low_ms;
} SETTLING[DIGITAL_COUNT] = {
    [DIGITAL_DOOR] = {3, 500},        [DIGITAL_SERVICE] = {3, 500},
    [DIGITAL_RAIN_DRY] = {2000, 50},  [DIGITAL_RAIN_PLUGGED] = {50, 500},
    [DIGITAL_BUCKET] = {30, 5},       [DIGITAL_BUCKET_PLUGGED] = {50, 500},
};

/* A tip is 0.2794 mm. */
static int32_t rain_counts(uint32_t tips)
{
    _Static_assert(COUNTS_PER_RAIN_MM == 100, "hundredths of a millimetre");
    return (int32_t)(tips / 50 * 1397 + tips % 50 * 1397 / 50);
}

static sample_t if_plugged(bool unplugged, int32_t value)
{
    return (sample_t){value, unplugged ? QUALITY_ABSENT : QUALITY_GOOD, SECOND};
}

void contacts_poll(contacts_t *contacts, sample_t samples[SENSOR_COUNT], uint32_t elapsed_ms)
{
    bool *high = contacts->high, bucket_was_high = high[DIGITAL_BUCKET];
    for (digital_t n = 0; n < DIGITAL_COUNT; n++) {
        bool level = bus_is_high(n);
        uint32_t settling_ms = level ? SETTLING[n].high_ms : SETTLING[n].low_ms;
        if (timer_held(&contacts->changing_ms[n], level != high[n], elapsed_ms, settling_ms) ||
            !contacts->started) {
            high[n] = level;
            contacts->changing_ms[n] = 0;
        }
    }
    contacts->started = true;
    contacts->tips += bucket_was_high && !high[DIGITAL_BUCKET];
    samples[SENSOR_RAIN] = if_plugged(high[DIGITAL_RAIN_PLUGGED], !high[DIGITAL_RAIN_DRY]);
    samples[SENSOR_RAIN_MM] = if_plugged(high[DIGITAL_BUCKET_PLUGGED], rain_counts(contacts->tips));
}
