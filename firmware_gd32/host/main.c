/* The portable core on a desktop. Its UART is a pty, whose descriptor is the one argument.
 *
 * The simulator steps it. Each line on standard input is one pass of the main loop:
 *     now_ms listening service_switch (quality value) for each sensor
 * and is answered on standard output with the mask of the output pins. While `listening` is 0,
 * bytes from the Pi stay on their way.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../core/trap.h"

static int uart, listening;
static uint32_t now_ms;
static inputs_t world;
static uint16_t pins;

uint32_t hal_now_ms(void)
{
    return now_ms;
}

void hal_read_inputs(inputs_t *inputs)
{
    *inputs = world;
}

void hal_write_outputs(uint16_t outputs)
{
    pins = outputs;
}

bool hal_receive(uint8_t *byte)
{
    return listening && read(uart, byte, 1) == 1;
}

void hal_send(const uint8_t *bytes, size_t count)
{
    /* As on a wire, what nobody listens to is lost. */
    ssize_t sent = write(uart, bytes, count);
    (void)sent;
}

static bool read_world(void)
{
    int service_switch;
    if (scanf("%" SCNu32 "%d%d", &now_ms, &listening, &service_switch) != 3)
        return false;
    world.service_switch = service_switch;
    for (int sensor = 0; sensor < SENSOR_COUNT; sensor++) {
        if (scanf("%" SCNu8 "%" SCNd32, &world.qualities[sensor], &world.values[sensor]) != 2)
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    uart = atoi(argv[1]);

    static trap_t trap;
    while (read_world()) {
        trap_poll(&trap);
        printf("%u\n", (unsigned)pins);
        fflush(stdout);
    }
    return EXIT_SUCCESS;
}
