#include "air.h"

enum { SHT3X = 0x44, BH1750 = 0x23, FRESH_FOR = 10 * SECOND };

/* Each measures once when asked, so one that has lost power needs no setting up again. */
static const struct {
    uint8_t address;
    const uint8_t *command; /* NULL reads the result */
    uint8_t count;
    uint16_t then_wait_ms;
} STEPS[] = {
    {SHT3X, (const uint8_t[]){0x24, 0x00}, 2, 20}, /* high repeatability: 15 ms */
    {SHT3X, NULL, 6, 0},
    {BH1750, (const uint8_t[]){0x01}, 1, 0},   /* power on */
    {BH1750, (const uint8_t[]){0x20}, 1, 200}, /* one time, high resolution: 180 ms */
    {BH1750, NULL, 2, 1000},
};
enum { STEP_COUNT = sizeof STEPS / sizeof *STEPS };

_Static_assert(COUNTS_PER_AIR_C == 100 && COUNTS_PER_HUMIDITY_PCT == 100 && COUNTS_PER_LUX == 10,
               "the scales of the formulas below");

static int32_t word(const uint8_t *bytes)
{
    return bytes[0] << 8 | bytes[1];
}

static bool sound(const uint8_t *word_and_crc)
{
    uint8_t crc = 0xFF;
    for (int n = 0; n < 2; n++) {
        crc ^= word_and_crc[n];
        for (int bit = 0; bit < 8; bit++)
            crc = (uint8_t)(crc & 0x80 ? crc << 1 ^ 0x31 : crc << 1);
    }
    return crc == word_and_crc[2];
}

static void garbled(sample_t samples[SENSOR_COUNT], uint8_t address)
{
    sample_garbled(&samples[address == SHT3X ? SENSOR_AIR_C : SENSOR_LUX]);
    if (address == SHT3X)
        sample_garbled(&samples[SENSOR_HUMIDITY_PCT]);
}

static void take(sample_t samples[SENSOR_COUNT], uint8_t address, const uint8_t *data)
{
    if (address == BH1750) {
        sample_good(&samples[SENSOR_LUX], word(data) * 100 / 12, FRESH_FOR);
    } else if (sound(data) && sound(data + 3)) {
        sample_good(&samples[SENSOR_AIR_C], word(data) * 17500 / 65535 - 4500, FRESH_FOR);
        sample_good(&samples[SENSOR_HUMIDITY_PCT], word(data + 3) * 10000 / 65535, FRESH_FOR);
    } else {
        garbled(samples, address);
    }
}

void air_poll(air_t *air, sample_t samples[SENSOR_COUNT], uint32_t elapsed_ms)
{
    uint8_t address = STEPS[air->step].address;
    if (!air->transferring) {
        air->transferring = timer_drain(&air->pause_ms, elapsed_ms, 1);
        if (air->transferring)
            i2c_begin(&air->i2c, address, STEPS[air->step].command, STEPS[air->step].count);
        return;
    }
    i2c_result_t result = i2c_poll(&air->i2c);
    if (result == I2C_BUSY)
        return;
    if (result == I2C_STUCK)
        garbled(samples, address);
    else if (result == I2C_DONE && !STEPS[air->step].command)
        take(samples, address, air->i2c.bytes + 1);
    /* A chip that has missed its command would give an old result, or zero. */
    while (result != I2C_DONE && STEPS[air->step].command)
        air->step++;
    air->transferring = false;
    air->pause_ms = STEPS[air->step].then_wait_ms;
    air->step = (uint8_t)((air->step + 1) % STEP_COUNT);
}
