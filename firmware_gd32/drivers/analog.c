#include "analog.h"

enum {
    FULL_SCALE = 4095,
    REFERENCE_MV = 3300,
    FRESH_FOR = SECOND,
    NTC_FIRST_C = -30,
    NTC_STEP_C = 5,
    /* With nothing plugged in, the board's resistors hold these pins at ground and at 3.3 V. */
    LEAST_BATTERY_MV = 3000,
    MOST_LAMP_COUNTS = 4000,
};

/* 4095 R / (R + 2200), with R = 10000 exp(3950 (1 / T - 1 / 298.15)). */
static const uint16_t NTC_COUNTS[] = {
    4050, 4034, 4011, 3983, 3946, 3900, 3843, 3775, 3692, 3596, 3484, 3357, 3215, 3060, 2894, 2719,
    2539, 2355, 2173, 1993, 1820, 1655, 1499, 1354, 1220, 1097, 986, 885, 794, 712, 639, 574, 516,
    464, 418, 377, 341, 308, 279, 253, 230, 210, 191, 174, 160, 146, 134,
};
enum { NTC_POINTS = sizeof NTC_COUNTS / sizeof *NTC_COUNTS };

static void thermistor(sample_t *sample, int32_t counts)
{
    *sample = (sample_t){.quality = counts > NTC_COUNTS[0] ? QUALITY_ABSENT : QUALITY_FAULTY};
    for (int32_t n = 1; n < NTC_POINTS; n++) {
        int32_t colder = NTC_COUNTS[n - 1], hotter = NTC_COUNTS[n];
        if (counts <= colder && counts >= hotter) {
            int32_t step = NTC_STEP_C * COUNTS_PER_KILL_C;
            int32_t from = NTC_FIRST_C * COUNTS_PER_KILL_C + (n - 1) * step;
            sample_good(sample, from + step * (colder - counts) / (colder - hotter), FRESH_FOR);
            return;
        }
    }
}

static void if_fitted(sample_t *sample, bool fitted, int32_t value)
{
    *sample = (sample_t){.quality = QUALITY_ABSENT};
    if (fitted)
        sample_good(sample, value, FRESH_FOR);
}

/* Unlike a mean, it drops a relay's spike, and passes no false heat on the way to a short. */
static int32_t median(uint16_t window[ANALOG_WINDOW])
{
    for (int sorted = 1; sorted < ANALOG_WINDOW; sorted++) {
        for (int n = sorted; n > 0 && window[n] < window[n - 1]; n--) {
            uint16_t smaller = window[n];
            window[n] = window[n - 1];
            window[n - 1] = smaller;
        }
    }
    return window[ANALOG_WINDOW / 2];
}

void analog_poll(analog_inputs_t *analog, sample_t samples[SENSOR_COUNT])
{
    analog_t input;
    uint16_t newest;
    if (!bus_analog(&input, &newest))
        return;
    analog->window[input][analog->filled[input]++] = newest;
    if (analog->filled[input] < ANALOG_WINDOW)
        return;
    analog->filled[input] = 0;

    int32_t counts = median(analog->window[input]), pin_mv = counts * REFERENCE_MV / FULL_SCALE;
    if (input == ANALOG_BATTERY) {
        int32_t mv = pin_mv * (47 + 10) / 10;
        if_fitted(&samples[SENSOR_BATTERY_V], mv >= LEAST_BATTERY_MV, mv);
    } else if (input == ANALOG_LAMP) {
        if_fitted(&samples[SENSOR_LAMP_A], counts <= MOST_LAMP_COUNTS, pin_mv);
    } else {
        thermistor(&samples[input == ANALOG_KILL ? SENSOR_KILL_C : SENSOR_DRY_C], counts);
    }
}
