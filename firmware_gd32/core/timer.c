#include "timer.h"

bool timer_fill(uint32_t *timer, uint32_t elapsed, uint32_t limit)
{
    *timer = *timer < limit && elapsed < limit - *timer ? *timer + elapsed : limit;
    return *timer == limit;
}

bool timer_drain(uint32_t *timer, uint32_t elapsed, uint32_t rate)
{
    *timer = elapsed < *timer / rate ? *timer - elapsed * rate : 0;
    return *timer == 0;
}

bool timer_held(uint32_t *timer, bool condition, uint32_t elapsed, uint32_t limit)
{
    if (!condition)
        *timer = 0;
    return condition && timer_fill(timer, elapsed, limit);
}
