#include "sample.h"

void sample_good(sample_t *sample, int32_t value, uint32_t fresh_ms)
{
    *sample = (sample_t){value, QUALITY_GOOD, fresh_ms};
}

void sample_garbled(sample_t *sample)
{
    if (sample->quality != QUALITY_GOOD)
        sample->quality = QUALITY_FAULTY;
}

void sample_age(sample_t *sample, uint32_t elapsed_ms)
{
    if (timer_drain(&sample->fresh_ms, elapsed_ms, 1) && sample->quality == QUALITY_GOOD)
        sample->quality = QUALITY_STALE;
}
