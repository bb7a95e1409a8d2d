/* The two chips on the I²C bus, in turn: an SHT3x for the air, and a BH1750 for the light. */
#pragma once

#include "i2c.h"
#include "sample.h"

typedef struct {
    i2c_t i2c;
    uint8_t step;
    bool transferring;
    uint32_t pause_ms;
} air_t;

void air_poll(air_t *air, sample_t samples[SENSOR_COUNT], uint32_t elapsed_ms);
