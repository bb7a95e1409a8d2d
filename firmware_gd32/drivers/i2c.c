#include "i2c.h"

#include "bus.h"

enum {
    /* A slave that was cut off in mid-byte lets go of SDA within this many clocks. */
    FREEING_CLOCKS = 9,
    LONGEST_STRETCH_POLLS = 50,
};

void i2c_begin(i2c_t *i2c, uint8_t address, const uint8_t *data, uint8_t count)
{
    *i2c = (i2c_t){.count = count, .reading = !data, .stage = I2C_FREEING, .sda = true};
    i2c->bytes[0] = (uint8_t)(address << 1 | i2c->reading);
    for (uint8_t n = 0; data && n < count; n++)
        i2c->bytes[1 + n] = data[n];
}

static void end(i2c_t *i2c, i2c_result_t result)
{
    bus_i2c_drive(true, true);
    i2c->result = result;
    i2c->stage = I2C_IDLE;
}

/* What we put on SDA for the current clock. Each byte takes nine, the last for its ACK. */
static bool level(const i2c_t *i2c)
{
    int byte = i2c->bit / 9, place = i2c->bit % 9;
    if (i2c->stage != I2C_BITS)
        return i2c->stage == I2C_FREEING;
    if (i2c->reading && byte > 0)
        return place < 8 || byte == i2c->count;
    return place == 8 || i2c->bytes[byte] >> (7 - place) & 1;
}

static void take_bit(i2c_t *i2c, bool sda)
{
    int byte = i2c->bit / 9, place = i2c->bit % 9;
    bool incoming = i2c->reading && byte > 0;
    if (incoming && place < 8)
        i2c->bytes[byte] = (uint8_t)(i2c->bytes[byte] << 1 | sda);
    if (!incoming && place == 8 && sda)
        i2c->result = I2C_NO_ANSWER;
    if (++i2c->bit == 9 * (1 + i2c->count) || i2c->result != I2C_DONE)
        i2c->stage = I2C_STOPPING;
}

/* SCL is high, and has been for a poll. */
static void at_high_clock(i2c_t *i2c)
{
    if (i2c->stage == I2C_STOPPING) {
        end(i2c, i2c->result);
    } else if (i2c->stage == I2C_BITS) {
        take_bit(i2c, bus_i2c_sda());
        bus_i2c_drive(false, i2c->sda);
        i2c->beat = 2;
    } else if (bus_i2c_sda()) {
        bus_i2c_drive(true, i2c->sda = false); /* the start condition */
        i2c->stage = I2C_BITS;
        i2c->bit = 0;
        i2c->beat = 1;
    } else if (i2c->bit++ < FREEING_CLOCKS) {
        i2c->beat = 1;
    } else {
        end(i2c, I2C_STUCK);
    }
}

i2c_result_t i2c_poll(i2c_t *i2c)
{
    if (i2c->stage == I2C_IDLE)
        return i2c->result;
    if (i2c->beat) {
        /* 1 lowers SCL, 2 sets SDA, and 3 raises SCL. */
        if (i2c->beat == 2)
            i2c->sda = level(i2c);
        bus_i2c_drive(i2c->beat == 3, i2c->sda);
        i2c->beat = (uint8_t)((i2c->beat + 1) % 4);
        i2c->held = 0;
    } else if (bus_i2c_scl()) {
        at_high_clock(i2c);
    } else if (++i2c->held > LONGEST_STRETCH_POLLS) {
        end(i2c, I2C_STUCK);
    }
    return I2C_BUSY;
}
