/* A sensor's last reading, and how far to trust it. */
#pragma once

#include "../core/timer.h"
#include "../hal.h"

typedef struct {
    int32_t value;
    uint8_t quality;
    uint32_t fresh_ms; /* how much longer it holds */
} sample_t;

void sample_good(sample_t *sample, int32_t value, uint32_t fresh_ms);

/* It has answered nonsense. A reading that is still fresh outlasts that. */
void sample_garbled(sample_t *sample);

/* A good reading that nothing renews goes stale. One that has never come stays absent. */
void sample_age(sample_t *sample, uint32_t elapsed_ms);
