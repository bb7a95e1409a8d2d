#include "weather_head.h"

#include "bus.h"

enum {
    ADDRESS = 1,
    READ_HOLDING_REGISTERS = 3,
    WIND = 500,
    DIRECTION = 503,
    HUMIDITY = 504,
    TEMPERATURE = 505,
    PRESSURE = 509,
    LUX_HIGH = 510,
    LUX_LOW = 511,
    MOST_LUX = 200000,
    ASK_EVERY = 2 * SECOND,
    FRESH_FOR = 10 * SECOND,
    LONGEST_NIGHT = 18 * HOUR,
    MOST_BYTES_A_POLL = 8,
};

_Static_assert(COUNTS_PER_AIR_C == 100 && COUNTS_PER_HUMIDITY_PCT == 100 &&
                   COUNTS_PER_WIND_M_S == 10 && COUNTS_PER_PRESSURE_KPA == 10,
               "the head's registers count in tenths");

static uint16_t crc16(const uint8_t *bytes, size_t count)
{
    uint16_t crc = 0xFFFF;
    for (size_t n = 0; n < count; n++) {
        crc ^= bytes[n];
        for (int bit = 0; bit < 8; bit++)
            crc = crc & 1 ? crc >> 1 ^ 0xA001 : crc >> 1;
    }
    return crc;
}

static void ask(void)
{
    uint8_t question[8] = {
        ADDRESS, READ_HOLDING_REGISTERS, WIND >> 8, WIND & 0xFF, 0, HEAD_REGISTERS,
    };
    uint16_t crc = crc16(question, 6);
    question[6] = (uint8_t)crc;
    question[7] = (uint8_t)(crc >> 8);
    bus_rs485_send(question, sizeof question);
}

static bool is_reply(const uint8_t *bytes)
{
    return bytes[0] == ADDRESS && bytes[1] == READ_HOLDING_REGISTERS &&
           bytes[2] == 2 * HEAD_REGISTERS && crc16(bytes, HEAD_REPLY) == 0;
}

static int32_t held_in(const uint8_t *reply, int number)
{
    const uint8_t *bytes = reply + 3 + 2 * (number - WIND);
    return bytes[0] << 8 | bytes[1];
}

/* A probe that is not fitted reads 0. So a 0 counts only from one that has read more before. */
static void if_fitted(sample_t *sample, int32_t sign_of_life, int32_t value)
{
    if (sign_of_life || sample->quality == QUALITY_GOOD || sample->quality == QUALITY_STALE)
        sample_good(sample, value, FRESH_FOR);
    else
        sample->quality = QUALITY_ABSENT;
}

static void take(weather_head_t *head, sample_t samples[SENSOR_COUNT])
{
    const uint8_t *reply = head->heard;
    int32_t wind = held_in(reply, WIND), direction = held_in(reply, DIRECTION);
    int32_t humidity = held_in(reply, HUMIDITY), pressure = held_in(reply, PRESSURE);
    int32_t tenths_c = (int16_t)held_in(reply, TEMPERATURE);
    uint32_t lux = (uint32_t)held_in(reply, LUX_HIGH) << 16 | (uint32_t)held_in(reply, LUX_LOW);
    int32_t light = (lux < MOST_LUX ? (int32_t)lux : MOST_LUX) * COUNTS_PER_LUX;
    if_fitted(&samples[SENSOR_WIND_M_S], wind, wind);
    if_fitted(&samples[SENSOR_WIND_DEG], direction, direction);
    if (!timer_held(&head->dark_ms, !light, ASK_EVERY, LONGEST_NIGHT))
        if_fitted(&samples[SENSOR_LUX], light, light);
    /* No air has a pressure or a humidity of 0: then the probe is gone. */
    if (pressure)
        sample_good(&samples[SENSOR_PRESSURE_KPA], pressure, FRESH_FOR);
    if (humidity) {
        sample_good(&samples[SENSOR_HUMIDITY_PCT], humidity * 10, FRESH_FOR);
        sample_good(&samples[SENSOR_AIR_C], tenths_c * 10, FRESH_FOR);
    }
}

void weather_head_poll(weather_head_t *head, sample_t samples[SENSOR_COUNT], uint32_t elapsed_ms)
{
    uint8_t byte;
    for (int count = 0; count < MOST_BYTES_A_POLL && bus_rs485_receive(&byte); count++) {
        for (int n = 1; n < HEAD_REPLY; n++)
            head->heard[n - 1] = head->heard[n];
        head->heard[HEAD_REPLY - 1] = byte;
        head->heard_anything = true;
        if (is_reply(head->heard)) {
            head->answered = true;
            take(head, samples);
        }
    }
    if (timer_drain(&head->next_question_ms, elapsed_ms, 1)) {
        if (head->heard_anything && !head->answered)
            sample_garbled(&samples[SENSOR_WIND_M_S]);
        *head = (weather_head_t){.next_question_ms = ASK_EVERY, .dark_ms = head->dark_ms};
        ask();
    }
}
