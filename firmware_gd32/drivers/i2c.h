/* An I²C master on two plain pins, which moves one line at each poll and never waits.
 *
 * The chip's own I²C unit can lock up on a glitch, and could not clock a stuck bus free.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { I2C_MOST_BYTES = 6 };

typedef enum { I2C_DONE, I2C_BUSY, I2C_NO_ANSWER, I2C_STUCK } i2c_result_t;

typedef struct {
    uint8_t bytes[1 + I2C_MOST_BYTES]; /* the address, and then the data */
    uint8_t count;
    bool reading;
    enum { I2C_IDLE, I2C_FREEING, I2C_BITS, I2C_STOPPING } stage;
    uint8_t bit, beat, held;
    bool sda;
    i2c_result_t result;
} i2c_t;

/* Writes `count` bytes, or with `data` NULL reads them into `bytes + 1`. */
void i2c_begin(i2c_t *i2c, uint8_t address, const uint8_t *data, uint8_t count);

i2c_result_t i2c_poll(i2c_t *i2c);
