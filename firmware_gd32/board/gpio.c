/* The pins. Low is safe on every output, as the pull-down resistors leave them in a reset. */
#include "../drivers/bus.h"
#include "board.h"

/* A pin's four control bits. Outputs are at their slowest, 2 MHz. */
enum {
    MODE_ANALOG = 0x0,
    MODE_OUTPUT = 0x2,
    MODE_OPEN_DRAIN = 0x6,
    MODE_PULLED_UP = 0x8,
    MODE_UART_OUT = 0xA,
};

enum { OUTPUT_PORT = PIN_LAMP / 16 };

static const uint8_t OUTPUTS[] = {OUTPUT_PINS}, GUARDS[] = {GUARD_PINS};

static const uint8_t DIGITAL_PINS[DIGITAL_COUNT] = {
    [DIGITAL_DOOR] = PIN_DOOR,         [DIGITAL_SERVICE] = PIN_SERVICE,
    [DIGITAL_RAIN_DRY] = PIN_RAIN_DRY, [DIGITAL_RAIN_PLUGGED] = PIN_RAIN_PLUGGED,
    [DIGITAL_BUCKET] = PIN_BUCKET,     [DIGITAL_BUCKET_PLUGGED] = PIN_BUCKET_PLUGGED,
};

/* The lower half of BOP sets pins, and the upper half clears them. */
static uint32_t operation(unsigned pin, bool high)
{
    return BIT(pin % 16 + (high ? 0 : 16));
}

static bool is_high(unsigned pin)
{
    return GPIO_ISTAT(pin / 16) & BIT(pin % 16);
}

void gpio_write(unsigned pin, bool high)
{
    GPIO_BOP(pin / 16) = operation(pin, high);
}

void gpio_start(void)
{
    static const struct {
        uint8_t pin, mode;
    } PINS[] = {PIN_MODES};

    RCU_APB2EN |= RCU_APB2EN_AFEN | RCU_APB2EN_PAEN | RCU_APB2EN_PBEN;
    AFIO_PCF0 = AFIO_PCF0_SWD_ONLY;
    for (size_t n = 0; n < sizeof PINS / sizeof *PINS; n++) {
        unsigned pin = PINS[n].pin, mode = PINS[n].mode, shift = 4 * (pin % 8);
        /* On an input, this bit chooses the pull's direction. */
        gpio_write(pin, mode == MODE_PULLED_UP || mode == MODE_OPEN_DRAIN);
        volatile uint32_t *control = &GPIO_CTL(pin / 16, pin % 16 / 8);
        *control = (*control & ~(0xFu << shift)) | mode << shift;
    }
}

void hal_write_outputs(uint16_t outputs, uint8_t guards)
{
    uint32_t levels = outputs ^ OUTPUT_RAIN_FLAP, operations = 0;
    for (size_t n = 0; n < sizeof OUTPUTS; n++)
        operations |= operation(OUTPUTS[n], levels & BIT(n));
    for (size_t n = 0; n < sizeof GUARDS; n++)
        operations |= operation(GUARDS[n], guards & BIT(n));
    GPIO_BOP(OUTPUT_PORT) = operations;
}

bool bus_is_high(digital_t input)
{
    return is_high(DIGITAL_PINS[input]);
}

void bus_i2c_drive(bool scl, bool sda)
{
    gpio_write(PIN_SCL, scl);
    gpio_write(PIN_SDA, sda);
}

bool bus_i2c_scl(void)
{
    return is_high(PIN_SCL);
}

bool bus_i2c_sda(void)
{
    return is_high(PIN_SDA);
}
