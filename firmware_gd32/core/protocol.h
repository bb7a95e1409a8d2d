/* Generated from the TOML files in firmware_gd32 by `make protocol`. Do not edit. */
#pragma once

#include <stdint.h>

#define PROTOCOL_HASH 0x700A86A7u

enum {
    BAUD = 115200,
    LEASE_MS = 4000,
    MAX_SET_POINT_C = 90,
    CUT_OFF_C = 105,
    PATIENCE_STEP_MIN = 15,
};

enum {
    OUTPUT_LAMP = 1 << 0,
    OUTPUT_RAIN_FLAP = 1 << 1,
    OUTPUT_KILL_FLAP = 1 << 2,
    OUTPUT_DRY_FLAP = 1 << 3,
    OUTPUT_CONVEYOR = 1 << 4,
    OUTPUT_VIBRATOR = 1 << 5,
    OUTPUT_FILL_LIGHT = 1 << 6,
    OUTPUT_KILL_HEATER = 1 << 7,
    OUTPUT_DRY_HEATER = 1 << 8,
};

enum {
    GUARD_HEAT_RELAY = 1 << 0,
    GUARD_PI_OFF = 1 << 1,
};

enum {
    FAULT_KILL_OVERHEATED = 1 << 0,
    FAULT_DRY_OVERHEATED = 1 << 1,
    FAULT_KILL_STUCK = 1 << 2,
    FAULT_DRY_STUCK = 1 << 3,
    FAULT_KILL_COLD = 1 << 4,
    FAULT_DRY_COLD = 1 << 5,
    FAULT_KILL_PROBE = 1 << 6,
    FAULT_DRY_PROBE = 1 << 7,
    FAULT_BATTERY_LOW = 1 << 8,
    FAULT_MOTOR_TOO_LONG = 1 << 9,
    FAULT_NIGHT_TOO_LONG = 1 << 10,
};

enum {
    WARNING_LAMP_DEAD = 1 << 0,
    WARNING_WATCHDOG = 1 << 1,
    WARNING_PI_RESTARTED = 1 << 2,
    WARNING_CRYSTAL = 1 << 3,
    WARNING_CLOCK_CRYSTAL = 1 << 4,
};

enum {
    QUALITY_ABSENT = 0,
    QUALITY_GOOD = 1,
    QUALITY_STALE = 2,
    QUALITY_FAULTY = 3,
};

enum {
    RESET_POWER = 0,
    RESET_PIN = 1,
    RESET_WATCHDOG = 2,
};

enum {
    SENSOR_LUX = 0,
    SENSOR_RAIN = 1,
    SENSOR_RAIN_MM = 2,
    SENSOR_AIR_C = 3,
    SENSOR_HUMIDITY_PCT = 4,
    SENSOR_KILL_C = 5,
    SENSOR_DRY_C = 6,
    SENSOR_BATTERY_V = 7,
    SENSOR_LAMP_A = 8,
    SENSOR_WIND_M_S = 9,
    SENSOR_WIND_DEG = 10,
    SENSOR_PRESSURE_KPA = 11,
    SENSOR_COUNT = 12,
};

enum {
    COUNTS_PER_LUX = 10,
    COUNTS_PER_RAIN = 1,
    COUNTS_PER_RAIN_MM = 100,
    COUNTS_PER_AIR_C = 100,
    COUNTS_PER_HUMIDITY_PCT = 100,
    COUNTS_PER_KILL_C = 100,
    COUNTS_PER_DRY_C = 100,
    COUNTS_PER_BATTERY_V = 1000,
    COUNTS_PER_LAMP_A = 1000,
    COUNTS_PER_WIND_M_S = 10,
    COUNTS_PER_WIND_DEG = 1,
    COUNTS_PER_PRESSURE_KPA = 10,
};

enum {
    MESSAGE_HELLO = 1,
    MESSAGE_IDENTITY = 2,
    MESSAGE_ORDER = 3,
    MESSAGE_REPORT = 4,
    MESSAGE_READING = 5,
    MESSAGE_VITALS = 6,
    MESSAGE_RTC = 7,
};

typedef struct __attribute__((packed)) {
    uint32_t protocol_hash;
} hello_t;
_Static_assert(sizeof(hello_t) == 4, "the wire has no padding");

typedef struct __attribute__((packed)) {
    uint32_t protocol_hash;
} identity_t;
_Static_assert(sizeof(identity_t) == 4, "the wire has no padding");

typedef struct __attribute__((packed)) {
    uint16_t outputs;
    uint8_t set_point_c;
    uint8_t patience;
} order_t;
_Static_assert(sizeof(order_t) == 4, "the wire has no padding");

typedef struct __attribute__((packed)) {
    uint16_t outputs;
    uint16_t faults;
    uint8_t warnings;
    uint8_t service_switch;
} report_t;
_Static_assert(sizeof(report_t) == 6, "the wire has no padding");

typedef struct __attribute__((packed)) {
    uint8_t sensor;
    uint8_t quality;
    int32_t value;
} reading_t;
_Static_assert(sizeof(reading_t) == 6, "the wire has no padding");

typedef struct __attribute__((packed)) {
    uint32_t uptime_s;
    uint8_t reset;
} vitals_t;
_Static_assert(sizeof(vitals_t) == 5, "the wire has no padding");

typedef struct __attribute__((packed)) {
    uint32_t time_s;
} rtc_t;
_Static_assert(sizeof(rtc_t) == 4, "the wire has no padding");

typedef union {
    hello_t hello;
    identity_t identity;
    order_t order;
    report_t report;
    reading_t reading;
    vitals_t vitals;
    rtc_t rtc;
} message_t;
