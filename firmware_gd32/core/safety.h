/* Decides what is really switched on, whatever the Pi has asked for. */
#pragma once

#include "../hal.h"

typedef struct {
    order_t order;
    uint32_t ordered_at_ms;
    bool leased;
    uint16_t faults;
    uint16_t allowed; /* the order, less what the rules forbid */
    uint16_t relays;  /* `allowed`, less the heaters whose thermostats rest */
} safety_t;

void safety_order(safety_t *safety, const order_t *order, uint32_t now_ms);
void safety_update(safety_t *safety, const inputs_t *inputs, uint32_t now_ms);
