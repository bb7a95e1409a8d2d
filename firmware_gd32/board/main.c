/* One pass each millisecond: the sensors, the safety rules, the Pi, and then the watchdog. */
#include "../core/trap.h"
#include "../drivers/sensors.h"
#include "board.h"

enum {
    /* The thermistors have been read by then, so that a reset is not reported as their fault. */
    SETTLING_MS = 50,
    CRYSTALS_START_WITHIN = 5 * SECOND,
};

static sensors_t sensors;
static inputs_t latest;
static trap_t trap;

void hal_read_inputs(inputs_t *inputs)
{
    *inputs = latest;
}

/* If the tick stops, no lease would ever end. So only a tick lets the watchdog be fed. */
static uint32_t next_tick(void)
{
    static uint32_t seen_ms;
    while (hal_now_ms() == seen_ms)
        __asm__ volatile("wfi");
    uint32_t elapsed_ms = hal_now_ms() - seen_ms;
    seen_ms += elapsed_ms;
    return elapsed_ms;
}

static uint8_t crystal_warnings(uint32_t elapsed_ms)
{
    static uint32_t core_ms, rtc_ms;
    bool core = timer_held(&core_ms, !clock_poll(), elapsed_ms, CRYSTALS_START_WITHIN);
    bool rtc = timer_held(&rtc_ms, !backup_poll(), elapsed_ms, CRYSTALS_START_WITHIN);
    return (core ? WARNING_CRYSTAL : 0) | (rtc ? WARNING_CLOCK_CRYSTAL : 0);
}

int main(void)
{
    watchdog_start();
    gpio_start();
    clock_start();
    backup_start();
    adc_start();
    uart_start();
    trap_start(&trap);
    for (uint32_t settling_ms = SETTLING_MS;;) {
        uint32_t elapsed_ms = next_tick();
        latest.warnings = crystal_warnings(elapsed_ms);
        sensors_poll(&sensors, &latest, elapsed_ms);
        if (timer_drain(&settling_ms, elapsed_ms, 1))
            trap_poll(&trap);
        watchdog_feed();
    }
}
