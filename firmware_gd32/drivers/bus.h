/* All that the sensor drivers ask of a board. No call may block. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { ANALOG_KILL, ANALOG_DRY, ANALOG_BATTERY, ANALOG_LAMP, ANALOG_COUNT } analog_t;

/* A newly finished conversion, of 12 bits. The inputs take turns. */
bool bus_analog(analog_t *input, uint16_t *counts);

/* Each has a pull-up, so that a broken wire reads high. */
typedef enum {
    DIGITAL_DOOR,
    DIGITAL_SERVICE,
    DIGITAL_RAIN_DRY,
    DIGITAL_RAIN_PLUGGED,
    DIGITAL_BUCKET,
    DIGITAL_BUCKET_PLUGGED,
    DIGITAL_COUNT,
} digital_t;

bool bus_is_high(digital_t input);

/* Open drain: true lets go of a line. */
void bus_i2c_drive(bool scl, bool sda);
bool bus_i2c_scl(void);
bool bus_i2c_sda(void);

void bus_rs485_send(const uint8_t *bytes, size_t count);
bool bus_rs485_receive(uint8_t *byte);
