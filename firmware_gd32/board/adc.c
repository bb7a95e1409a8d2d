/* The ADC. Each poll collects one conversion and starts the next, a millisecond apart. */
#include "../drivers/bus.h"
#include "board.h"

/* On port A, a pin's number is its channel. */
static const uint8_t CHANNELS[ANALOG_COUNT] = {
    [ANALOG_KILL] = PIN_KILL_NTC,
    [ANALOG_DRY] = PIN_DRY_NTC,
    [ANALOG_BATTERY] = PIN_BATTERY,
    [ANALOG_LAMP] = PIN_LAMP_CURRENT,
};

#define RUNNING (ADC_CTL1_ADCON | ADC_CTL1_ETSRC_SOFTWARE | ADC_CTL1_ETERC)

static enum { WAKING, FORGETTING, CALIBRATING, CONVERTING } stage;
static analog_t converting;

void adc_start(void)
{
    RCU_APB2EN |= RCU_APB2EN_ADC0EN;
    ADC_SAMPT1 = ADC_SAMPT1_ALL_LONGEST;
    ADC_CTL1 = RUNNING;
}

static void convert(analog_t input)
{
    converting = input;
    ADC_RSQ2 = CHANNELS[input];
    ADC_CTL1 = RUNNING | ADC_CTL1_SWRCST;
}

bool bus_analog(analog_t *input, uint16_t *counts)
{
    if (ADC_CTL1 & (ADC_CTL1_RSTCLB | ADC_CTL1_CLB))
        return false;
    switch (stage) {
    case WAKING:
        ADC_CTL1 = RUNNING | ADC_CTL1_RSTCLB;
        break;
    case FORGETTING:
        ADC_CTL1 = RUNNING | ADC_CTL1_CLB;
        break;
    case CALIBRATING:
        convert(0);
        break;
    case CONVERTING:
        if (!(ADC_STAT & ADC_STAT_EOC))
            return false;
        *input = converting;
        *counts = ADC_RDATA & 0xFFF;
        convert((converting + 1) % ANALOG_COUNT);
        return true;
    }
    stage++;
    return false;
}
