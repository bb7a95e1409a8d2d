/* Generated from firmware_gd32/protocol.toml by `make protocol`. Do not edit. */
#pragma once

#include <stdint.h>

#define PROTOCOL_HASH 0x461F483Au

enum {
    BAUD = 115200,
    LEASE_MS = 4000,
    MAX_SET_POINT_C = 90,
    CUT_OFF_C = 105,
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
    FAULT_KILL_OVERHEATED = 1 << 0,
    FAULT_DRY_OVERHEATED = 1 << 1,
    FAULT_KILL_PROBE = 1 << 2,
    FAULT_DRY_PROBE = 1 << 3,
};

enum {
    QUALITY_ABSENT = 0,
    QUALITY_GOOD = 1,
    QUALITY_STALE = 2,
    QUALITY_FAULTY = 3,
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
    SENSOR_COUNT = 8,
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
};

enum {
    MESSAGE_HELLO = 1,
    MESSAGE_IDENTITY = 2,
    MESSAGE_ORDER = 3,
    MESSAGE_REPORT = 4,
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
} order_t;
_Static_assert(sizeof(order_t) == 3, "the wire has no padding");

typedef struct __attribute__((packed)) {
    uint16_t outputs;
    uint16_t faults;
    uint8_t service_switch;
    int32_t values[SENSOR_COUNT];
    uint8_t qualities[SENSOR_COUNT];
} report_t;
_Static_assert(sizeof(report_t) == 45, "the wire has no padding");

typedef union {
    hello_t hello;
    identity_t identity;
    order_t order;
    report_t report;
} message_t;
