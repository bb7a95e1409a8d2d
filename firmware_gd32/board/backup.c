/* What the coin cell keeps: the RTC, and a few words of memory. */
#include "board.h"

enum { CRYSTAL_HZ = 32768 };
/* Each word lies beside its complement, so that what a dying cell leaves does not pass for one. */
enum { FAULTS = 0, PATIENCE = 2, TIME_IS_SET = 4 };

/* The RTC takes one write at a time, and needs some cycles of its slow crystal for each. */
static enum { NOTHING, PRESCALER, COUNTER, CONFIRMATION } to_write;
static uint32_t new_time_s;

static uint16_t recall(unsigned word)
{
    return (BKP_DATA(word) ^ BKP_DATA(word + 1)) == 0xFFFF ? BKP_DATA(word) : 0;
}

static void keep(unsigned word, uint16_t value)
{
    BKP_DATA(word) = value;
    BKP_DATA(word + 1) = (uint16_t)~value;
}

void backup_start(void)
{
    RCU_APB1EN |= RCU_APB1EN_PMUEN | RCU_APB1EN_BKPIEN;
    PMU_CTL |= PMU_CTL_BKPWEN;
    RCU_BDCTL |= RCU_BDCTL_LXTALEN;
    /* The counter's copy on our side of the chip is old until this flag comes back. */
    if (RCU_BDCTL & RCU_BDCTL_RTCEN)
        RTC_CTL &= ~RTC_CTL_RSYNF;
}

static void write_pair(volatile uint32_t *high, volatile uint32_t *low, uint32_t value)
{
    RTC_CTL |= RTC_CTL_CMF;
    *high = value >> 16;
    *low = value & 0xFFFF;
    RTC_CTL &= ~RTC_CTL_CMF;
}

static bool readable(void)
{
    uint32_t running = RCU_BDCTL_LXTALSTB | RCU_BDCTL_RTCEN;
    return (RCU_BDCTL & running) == running && RTC_CTL & RTC_CTL_RSYNF;
}

bool backup_poll(void)
{
    if ((RCU_BDCTL & (RCU_BDCTL_LXTALSTB | RCU_BDCTL_RTCEN)) == RCU_BDCTL_LXTALSTB) {
        RCU_BDCTL |= RCU_BDCTL_RTCSRC_LXTAL;
        RCU_BDCTL |= RCU_BDCTL_RTCEN;
    }
    if (!readable())
        return false;
    if (to_write && RTC_CTL & RTC_CTL_LWOFF) {
        if (to_write == PRESCALER)
            write_pair(&RTC_PSCH, &RTC_PSCL, CRYSTAL_HZ - 1);
        else if (to_write == COUNTER)
            write_pair(&RTC_CNTH, &RTC_CNTL, new_time_s);
        else
            keep(TIME_IS_SET, true);
        to_write = to_write == CONFIRMATION ? NOTHING : to_write + 1;
    }
    return true;
}

uint32_t hal_time_s(void)
{
    if (!recall(TIME_IS_SET) || !readable())
        return 0;
    uint32_t high = RTC_CNTH, low = RTC_CNTL;
    /* The lower half may have carried between the two reads. */
    return RTC_CNTH == high ? high << 16 | low : RTC_CNTH << 16;
}

void hal_set_time(uint32_t time_s)
{
    /* Were it to wait for a crystal that is slow to start, the time would be old by then. */
    if (readable()) {
        keep(TIME_IS_SET, false);
        new_time_s = time_s;
        to_write = PRESCALER;
    }
}

memory_t hal_recall(void)
{
    return (memory_t){recall(FAULTS), (uint8_t)recall(PATIENCE)};
}

void hal_remember(memory_t memory)
{
    if (memory.latched_faults != recall(FAULTS))
        keep(FAULTS, memory.latched_faults);
    keep(PATIENCE, memory.patience);
}
