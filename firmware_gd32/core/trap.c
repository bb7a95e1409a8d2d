#include "trap.h"

enum {
    /* A babbling line must not keep the loop from its safety rules. */
    MOST_BYTES_A_POLL = 64,
    WATCHDOG_SHOWN_FOR = HOUR,
};

static bool attended(const trap_t *trap)
{
    return trap->inputs.door_open || trap->inputs.service_switch;
}

static elapsed_t pass_time(trap_t *trap)
{
    elapsed_t elapsed = {hal_now_ms() - trap->now_ms, hal_physics_ms() - trap->physics_ms};
    trap->now_ms += elapsed.real;
    trap->physics_ms += elapsed.physics;
    trap->uptime_ms += elapsed.real;
    return elapsed;
}

static void enforce(trap_t *trap)
{
    safety_t *safety = &trap->safety;
    elapsed_t elapsed = pass_time(trap);
    safety_update(safety, &trap->inputs, elapsed);
    bool pi_off = pi_watch_update(&trap->pi, safety->lease_ms, attended(trap), elapsed.real);
    hal_write_outputs(safety->relays,
                      (safety->heat_relay ? GUARD_HEAT_RELAY : 0) | (pi_off ? GUARD_PI_OFF : 0));

    memory_t kept = trap->memory;
    trap->memory = (memory_t){safety->latched, trap->pi.patience};
    if (kept.latched_faults != safety->latched || kept.patience != trap->pi.patience)
        hal_remember(trap->memory);
}

static uint8_t warnings(const trap_t *trap)
{
    uint8_t found = trap->inputs.warnings;
    if (trap->safety.lamp_dead)
        found |= WARNING_LAMP_DEAD;
    if (hal_reset_cause() == RESET_WATCHDOG && trap->uptime_ms < WATCHDOG_SHOWN_FOR)
        found |= WARNING_WATCHDOG;
    if (trap->pi.probation_ms)
        found |= WARNING_PI_RESTARTED;
    return found;
}

static void send(const frame_t *question, uint8_t type, size_t size, message_t message)
{
    uint8_t wire[FRAME_MAX_WIRE];
    hal_send(wire, frame_write(&(frame_t){type, question->sequence, size, message}, wire));
}

static void report(const trap_t *trap, const frame_t *question)
{
    for (uint8_t sensor = 0; sensor < SENSOR_COUNT; sensor++) {
        reading_t reading = {sensor, trap->inputs.qualities[sensor], trap->inputs.values[sensor]};
        send(question, MESSAGE_READING, sizeof reading, (message_t){.reading = reading});
    }
    vitals_t vitals = {(uint32_t)(trap->uptime_ms / SECOND), hal_reset_cause()};
    send(question, MESSAGE_VITALS, sizeof vitals, (message_t){.vitals = vitals});
    send(question, MESSAGE_RTC, sizeof(rtc_t), (message_t){.rtc = {hal_time_s()}});
    report_t state = {trap->safety.allowed, trap->safety.faults, warnings(trap), attended(trap)};
    send(question, MESSAGE_REPORT, sizeof state, (message_t){.report = state});
}

static void answer(trap_t *trap, const frame_t *question)
{
    bool is_hello = question->type == MESSAGE_HELLO && question->size == sizeof(hello_t);
    bool is_order = question->type == MESSAGE_ORDER && question->size == sizeof(order_t);
    bool is_rtc = question->type == MESSAGE_RTC && question->size == sizeof(rtc_t);
    if (is_rtc && trap->greeted)
        hal_set_time(question->message.rtc.time_s);
    if (!is_hello && !is_order)
        return;
    if (is_hello) {
        trap->greeted = question->message.hello.protocol_hash == PROTOCOL_HASH;
        /* One that speaks another protocol is alive all the same, and about to flash us. */
        pi_watch_heard(&trap->pi, trap->pi.patience);
    }

    /* A zero ends whatever noise the Pi has heard since the last frame. */
    hal_send(&(uint8_t){0}, 1);
    if (is_order && trap->greeted) {
        safety_order(&trap->safety, &question->message.order);
        pi_watch_heard(&trap->pi, question->message.order.patience);
        enforce(trap);
        report(trap, question);
    } else {
        message_t identity = {.identity = {PROTOCOL_HASH}};
        send(question, MESSAGE_IDENTITY, sizeof(identity_t), identity);
    }
}

void trap_start(trap_t *trap)
{
    *trap = (trap_t){.now_ms = hal_now_ms(), .physics_ms = hal_physics_ms()};
    trap->memory = hal_recall();
    trap->safety.latched = trap->memory.latched_faults;
    pi_watch_start(&trap->pi, trap->memory.patience);
}

void trap_poll(trap_t *trap)
{
    hal_read_inputs(&trap->inputs);
    enforce(trap);

    uint8_t byte;
    frame_t frame;
    for (int count = 0; count < MOST_BYTES_A_POLL && hal_receive(&byte); count++) {
        if (frame_read(&trap->reader, byte, &frame))
            answer(trap, &frame);
    }
}
