/* The thermistors, the battery and the lamp's current, through the circuits in pins.toml. */
#pragma once

#include "bus.h"
#include "sample.h"

enum { ANALOG_WINDOW = 5 };

typedef struct {
    uint16_t window[ANALOG_COUNT][ANALOG_WINDOW];
    uint8_t filled[ANALOG_COUNT];
} analog_inputs_t;

void analog_poll(analog_inputs_t *analog, sample_t samples[SENSOR_COUNT]);
