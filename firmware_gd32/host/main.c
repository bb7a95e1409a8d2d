/* The portable core on a desktop. Its UART is a pty. The arguments are the pty's descriptor, the
 * cause of the reset, and the two numbers that it had remembered.
 *
 * The simulator steps it. Each line on standard input is one pass of the main loop:
 *     now_ms physics_ms listening door_open service_switch (quality value) for each sensor
 * and is answered on standard output with the masks of its pins and with what it remembers.
 * While `listening` is 0, bytes from the Pi stay on their way.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../core/trap.h"

static int uart, listening;
static uint32_t now_ms, physics_ms, time_s, time_set_ms;
static inputs_t world;
static uint16_t output_pins;
static uint8_t guard_pins, reset_cause;
static memory_t memory;
static uint8_t outgoing[2048];
static size_t outgoing_count;

uint32_t hal_now_ms(void)
{
    return now_ms;
}

uint32_t hal_physics_ms(void)
{
    return physics_ms;
}

uint8_t hal_reset_cause(void)
{
    return reset_cause;
}

void hal_read_inputs(inputs_t *inputs)
{
    *inputs = world;
}

void hal_write_outputs(uint16_t outputs, uint8_t guards)
{
    output_pins = outputs;
    guard_pins = guards;
}

bool hal_receive(uint8_t *byte)
{
    return listening && read(uart, byte, 1) == 1;
}

void hal_send(const uint8_t *bytes, size_t count)
{
    if (count <= sizeof outgoing - outgoing_count) {
        memcpy(outgoing + outgoing_count, bytes, count);
        outgoing_count += count;
    }
}

memory_t hal_recall(void)
{
    return memory;
}

void hal_remember(memory_t kept)
{
    memory = kept;
}

uint32_t hal_time_s(void)
{
    return time_s ? time_s + (now_ms - time_set_ms) / SECOND : 0;
}

void hal_set_time(uint32_t to_s)
{
    time_s = to_s;
    time_set_ms = now_ms;
}

static bool read_world(void)
{
    int door, service;
    if (scanf("%" SCNu32 "%" SCNu32, &now_ms, &physics_ms) != 2 ||
        scanf("%d%d%d", &listening, &door, &service) != 3)
        return false;
    world.door_open = door;
    world.service_switch = service;
    for (int sensor = 0; sensor < SENSOR_COUNT; sensor++) {
        if (scanf("%" SCNu8 "%" SCNd32, &world.qualities[sensor], &world.values[sensor]) != 2)
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return EXIT_FAILURE;
    uart = atoi(argv[1]);
    reset_cause = (uint8_t)atoi(argv[2]);
    memory = (memory_t){(uint16_t)atoi(argv[3]), (uint8_t)atoi(argv[4])};

    static trap_t trap;
    for (bool started = false; read_world(); started = true) {
        if (!started)
            trap_start(&trap);
        trap_poll(&trap);
        /* As on a wire, what nobody listens to is lost. */
        if (outgoing_count && write(uart, outgoing, outgoing_count))
            outgoing_count = 0;
        printf("%d %d %d %d\n", output_pins, guard_pins, memory.latched_faults, memory.patience);
        fflush(stdout);
    }
    return EXIT_SUCCESS;
}
