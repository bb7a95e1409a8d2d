/* One heated chamber: its thermostat, and what its temperature tells of heater and relay. */
#pragma once

#include "../hal.h"

typedef struct {
    uint8_t sensor;
    uint16_t heater;
    uint16_t overheated, stuck, cold, probe;
} chamber_t;

typedef struct {
    bool known;        /* the two temperatures below are true ones */
    int32_t coolest;   /* since power could last reach the heater by right, or not at all */
    int32_t warmed_to; /* where the heater last showed that it works */
    uint32_t heating_in_vain_ms;
} chamber_watch_t;

/* How the last pass left the chamber. */
typedef struct {
    bool heating, powered;
    uint8_t set_point_c;
} chamber_drive_t;

/* The faults that it shows just now. */
uint16_t chamber_faults(const chamber_t *chamber, chamber_watch_t *watch, const inputs_t *inputs,
                        chamber_drive_t drive, uint32_t elapsed_ms);

bool chamber_wants_heat(const chamber_t *chamber, const inputs_t *inputs, chamber_drive_t drive);
