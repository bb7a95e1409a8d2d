/* The firmware's main loop. A board calls trap_start once, and trap_poll for ever. */
#pragma once

#include "frame.h"
#include "pi_watch.h"
#include "safety.h"

typedef struct {
    frame_reader_t reader;
    safety_t safety;
    pi_watch_t pi;
    inputs_t inputs;
    memory_t memory;
    bool greeted;
    uint32_t now_ms, physics_ms;
    uint64_t uptime_ms;
} trap_t;

void trap_start(trap_t *trap);
void trap_poll(trap_t *trap);
