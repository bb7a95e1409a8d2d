/* Every sensor, as the core wants them. Poll it each millisecond. */
#pragma once

#include "air.h"
#include "analog.h"
#include "contacts.h"
#include "weather_head.h"

typedef struct {
    analog_inputs_t analog;
    contacts_t contacts;
    air_t air;
    weather_head_t head;
    sample_t own[SENSOR_COUNT], from_head[SENSOR_COUNT];
} sensors_t;

void sensors_poll(sensors_t *sensors, inputs_t *inputs, uint32_t elapsed_ms);
