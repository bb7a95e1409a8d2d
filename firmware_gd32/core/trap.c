#include "trap.h"

/* A babbling line must not keep the loop from its safety rules. */
enum { MOST_BYTES_A_POLL = 256 };

static void enforce(trap_t *trap)
{
    safety_update(&trap->safety, &trap->inputs, hal_now_ms());
    hal_write_outputs(trap->safety.relays);
}

static void fill_report(const trap_t *trap, report_t *report)
{
    report->outputs = trap->safety.allowed;
    report->faults = trap->safety.faults;
    report->service_switch = trap->inputs.service_switch;
    for (int sensor = 0; sensor < SENSOR_COUNT; sensor++) {
        report->values[sensor] = trap->inputs.values[sensor];
        report->qualities[sensor] = trap->inputs.qualities[sensor];
    }
}

static void answer(trap_t *trap, const frame_t *question)
{
    bool is_hello = question->type == MESSAGE_HELLO && question->size == sizeof(hello_t);
    bool is_order = question->type == MESSAGE_ORDER && question->size == sizeof(order_t);
    if (!is_hello && !is_order)
        return;
    if (is_hello)
        trap->greeted = question->message.hello.protocol_hash == PROTOCOL_HASH;

    frame_t reply = {.sequence = question->sequence};
    if (is_order && trap->greeted) {
        safety_order(&trap->safety, &question->message.order, hal_now_ms());
        enforce(trap);
        reply.type = MESSAGE_REPORT;
        reply.size = sizeof(report_t);
        fill_report(trap, &reply.message.report);
    } else {
        reply.type = MESSAGE_IDENTITY;
        reply.size = sizeof(identity_t);
        reply.message.identity.protocol_hash = PROTOCOL_HASH;
    }
    /* The leading zero ends whatever noise the Pi has heard since the last frame. */
    uint8_t wire[1 + FRAME_MAX_WIRE] = {0};
    hal_send(wire, 1 + frame_write(&reply, wire + 1));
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
