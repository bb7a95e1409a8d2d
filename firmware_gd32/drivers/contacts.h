/* The door, the service switch, the rain plate and the tipping bucket. */
#pragma once

#include "bus.h"
#include "sample.h"

typedef struct {
    bool started;
    bool high[DIGITAL_COUNT];
    uint32_t changing_ms[DIGITAL_COUNT];
    uint32_t tips;
} contacts_t;

void contacts_poll(contacts_t *contacts, sample_t samples[SENSOR_COUNT], uint32_t elapsed_ms);
