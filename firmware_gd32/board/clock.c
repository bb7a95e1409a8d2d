/* The core's clock, the millisecond tick, and the watchdog. */
#include "board.h"

enum { WATCHDOG_HZ = 40000 / 32 };

static volatile uint32_t now_ms;
static uint8_t reset_cause;

void clock_start(void)
{
    /* Every reset also pulls the pin, so its flag says nothing beside another. */
    uint32_t flags = RCU_RSTSCK;
    reset_cause = flags & RCU_RSTSCK_PORRSTF     ? RESET_POWER
                  : flags & RCU_RSTSCK_FWDGTRSTF ? RESET_WATCHDOG
                                                 : RESET_PIN;
    RCU_RSTSCK |= RCU_RSTSCK_RSTFC;

    RCU_CTL |= RCU_CTL_HXTALEN;
    SYSTICK_LOAD = CORE_HZ / 1000 - 1;
    SYSTICK_VAL = 0;
    SYSTICK_CTRL = SYSTICK_ON_CORE_CLOCK_WITH_INTERRUPT;
}

/* The firmware starts on the internal oscillator, and gives the crystal as long as it likes. */
bool clock_poll(void)
{
    if ((RCU_CTL & (RCU_CTL_HXTALSTB | RCU_CTL_CKMEN)) == RCU_CTL_HXTALSTB) {
        RCU_CTL |= RCU_CTL_CKMEN;
        RCU_CFG0 |= RCU_CFG0_SCS_HXTAL;
    }
    return (RCU_CFG0 & RCU_CFG0_SCSS) == RCU_CFG0_SCSS_HXTAL;
}

/* The clock monitor has already gone back to the internal oscillator. */
void on_crystal_failure(void)
{
    RCU_INT = RCU_INT_CKMIC;
}

void on_tick(void)
{
    now_ms++;
}

uint32_t hal_now_ms(void)
{
    return now_ms;
}

uint32_t hal_physics_ms(void)
{
    return now_ms;
}

uint8_t hal_reset_cause(void)
{
    return reset_cause;
}

/* About a second, on an oscillator of its own. */
void watchdog_start(void)
{
    FWDGT_CTL = FWDGT_KEY_ENABLE;
    FWDGT_CTL = FWDGT_WRITE_ACCESS;
    FWDGT_PSC = FWDGT_PSC_DIV32;
    FWDGT_RLD = WATCHDOG_HZ;
    watchdog_feed();
}

void watchdog_feed(void)
{
    FWDGT_CTL = FWDGT_KEY_RELOAD;
}
