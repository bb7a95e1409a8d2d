/* Decides what is really switched on, whatever the Pi has asked for. */
#pragma once

#include "chamber.h"
#include "on_time.h"
#include "timer.h"

enum { CHAMBER_COUNT = 2 };

typedef struct {
    order_t order;
    uint32_t lease_ms; /* what is left of it */
    chamber_watch_t chambers[CHAMBER_COUNT];
    on_times_t on_times;
    uint32_t service_ms, battery_ms, lamp_ms;
    bool battery_low, lamp_dead;
    uint16_t latched;
    uint16_t faults;  /* the latched ones too */
    uint16_t allowed; /* the order, less what the rules forbid */
    uint16_t relays;  /* `allowed`, less the heaters whose thermostats rest */
    bool heat_relay;  /* in series with both heaters */
} safety_t;

void safety_order(safety_t *safety, const order_t *order);
void safety_update(safety_t *safety, const inputs_t *inputs, elapsed_t elapsed);
