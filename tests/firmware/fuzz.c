/* libFuzzer's target: the core and every driver, with the input on the UART, on RS-485 and on
 * each pin. It decodes the same bytes by itself, the slow way, to know which frames were sound.
 */
#include <assert.h>
#include <string.h>

#include "core/trap.h"
#include "drivers/sensors.h"

static const uint8_t *input;
static size_t size, at;
static bool uart_waiting, rs485_waiting;
static uint32_t now_ms;
static uint16_t pins;
static uint8_t guard_pins;

uint32_t hal_now_ms(void) { return now_ms; }
uint32_t hal_physics_ms(void) { return now_ms; }
uint8_t hal_reset_cause(void) { return RESET_POWER; }
memory_t hal_recall(void) { return (memory_t){0}; }
void hal_remember(memory_t memory) { (void)memory; }
uint32_t hal_time_s(void) { return 0; }
void hal_set_time(uint32_t time_s) { (void)time_s; }
void hal_send(const uint8_t *bytes, size_t count) { assert(bytes[count - 1] == 0); }
void hal_write_outputs(uint16_t outputs, uint8_t guards) { pins = outputs, guard_pins = guards; }

/* A dry, mild night, so that nothing but the frames stands between an order and its pins. */
void hal_read_inputs(inputs_t *inputs)
{
    *inputs = (inputs_t){.values[SENSOR_BATTERY_V] = 13000};
    memset(inputs->qualities, QUALITY_GOOD, SENSOR_COUNT);
}

static bool once(bool *waiting, uint8_t *byte)
{
    bool was_waiting = *waiting;
    *byte = input[at];
    *waiting = false;
    return was_waiting;
}

bool hal_receive(uint8_t *byte) { return once(&uart_waiting, byte); }
bool bus_rs485_receive(uint8_t *byte) { return once(&rs485_waiting, byte); }
void bus_rs485_send(const uint8_t *bytes, size_t count) { assert(bytes[0] == 1 && count == 8); }
bool bus_is_high(digital_t pin) { return input[at] >> pin & 1; }
void bus_i2c_drive(bool scl, bool sda) { (void)scl, (void)sda; }
bool bus_i2c_scl(void) { return input[at] != 0xFF; }
bool bus_i2c_sda(void) { return input[at] & 1; }

bool bus_analog(analog_t *which, uint16_t *counts)
{
    *which = input[at] % ANALOG_COUNT;
    *counts = (input[at] << 4 | input[at / 2]) & 0xFFF;
    return true;
}

static bool is_sound_order(const uint8_t *encoded, size_t count)
{
    uint8_t plain[FRAME_HEADER + sizeof(order_t) + FRAME_CRC];
    if (count != 1 + sizeof plain)
        return false;
    size_t next_code = encoded[0];
    for (size_t n = 1; n < count; n++) {
        plain[n - 1] = n == next_code ? 0 : encoded[n];
        next_code += n == next_code ? encoded[n] : 0;
    }
    uint16_t crc = 0xFFFF;
    for (size_t bit = 0; bit < 8 * (sizeof plain - FRAME_CRC); bit++)
        crc = crc << 1 ^ ((crc >> 15 ^ plain[bit / 8] >> (7 - bit % 8)) & 1 ? 0x1021 : 0);
    return next_code == count && plain[0] == MESSAGE_ORDER &&
           !memcmp(&crc, plain + sizeof plain - FRAME_CRC, FRAME_CRC);
}

static bool ends_sound_modbus_reply(void)
{
    if (at + 1 < HEAD_REPLY)
        return false;
    const uint8_t *reply = input + at + 1 - HEAD_REPLY;
    uint16_t crc = 0xFFFF;
    for (size_t bit = 0; bit < 8 * HEAD_REPLY; bit++)
        crc = crc >> 1 ^ ((crc ^ reply[bit / 8] >> bit % 8) & 1 ? 0xA001 : 0);
    return crc == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t count)
{
    trap_t trap;
    sensors_t sensors = {0};
    inputs_t measured;
    input = data, size = count, at = now_ms = 0;
    trap_start(&trap);
    pins = OUTPUT_RAIN_FLAP;
    for (size_t frame_start = 0; at < size; at++, now_ms++) {
        uint16_t pins_before = pins;
        int32_t pressure_before = sensors.from_head[SENSOR_PRESSURE_KPA].value;
        uart_waiting = rs485_waiting = true;
        trap_poll(&trap);
        sensors_poll(&sensors, &measured, 20);

        bool ordered = !input[at] && is_sound_order(input + frame_start, at - frame_start);
        assert(ordered || pins == pins_before);
        assert(!(guard_pins & GUARD_PI_OFF) && trap.safety.order.set_point_c <= MAX_SET_POINT_C);
        assert(measured.values[SENSOR_PRESSURE_KPA] == pressure_before || ends_sound_modbus_reply());
        frame_start = input[at] ? frame_start : at + 1;
    }
    return 0;
}
