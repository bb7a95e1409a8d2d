/* What the board's files offer each other, beside hal.h and drivers/bus.h. */
#pragma once

#include "../hal.h"
#include "gd32f103.h"
#include "pins.h"

/* The crystal and the internal oscillator alike, with no PLL: losing one changes no timing. */
enum { CORE_HZ = 8000000 };

int main(void);

void clock_start(void);
/* True once the core runs on the crystal. */
bool clock_poll(void);
void on_tick(void);
void on_crystal_failure(void);

void watchdog_start(void);
void watchdog_feed(void);

void gpio_start(void);
void gpio_write(unsigned pin, bool high);

void uart_start(void);
void on_pi_uart(void);
void on_rs485_uart(void);

void adc_start(void);

void backup_start(void);
/* True once the RTC's crystal runs. */
bool backup_poll(void);
