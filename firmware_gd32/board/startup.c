/* The vector table, and the little that C needs before main. There is no C library and no heap. */
#include "board.h"

extern uint8_t stack_top[], data_start[], data_end[], data_image[], bss_start[], bss_end[];
extern uint8_t image_size[];

void *memcpy(void *to, const void *from, size_t count)
{
    for (size_t n = 0; n < count; n++)
        ((uint8_t *)to)[n] = ((const uint8_t *)from)[n];
    return to;
}

void *memset(void *to, int byte, size_t count)
{
    for (size_t n = 0; n < count; n++)
        ((uint8_t *)to)[n] = (uint8_t)byte;
    return to;
}

void on_reset(void)
{
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    main();
}

/* The watchdog ends this, and so the Pi hears of it. */
static void on_crash(void)
{
    hal_write_outputs(OUTPUT_RAIN_FLAP, 0);
    for (;;) {
    }
}

/* An empty entry faults, and so ends in on_crash too. Exceptions count from 1, and IRQs from 16. */
__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*handlers[16 + USART1_IRQ])(void);
} VECTORS = {
    stack_top,
    {
        [1 - 1] = on_reset,
        [2 - 1] = on_crystal_failure,
        [3 - 1 ... 6 - 1] = on_crash,
        [15 - 1] = on_tick,
        [16 + USART0_IRQ - 1] = on_pi_uart,
        [16 + USART1_IRQ - 1] = on_rs485_uart,
    },
};

/* By this `station flash` knows, before it erases anything, that the file is whole and fits it. */
__attribute__((section(".label"), used)) static const struct {
    char name[12];
    uint32_t protocol_hash;
    const void *size;
} LABEL = {"corn trap 1", PROTOCOL_HASH, image_size};
