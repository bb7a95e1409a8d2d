/* The firmware's main loop. A board zeroes a trap_t and calls trap_poll for ever. */
#pragma once

#include "frame.h"
#include "safety.h"

typedef struct {
    frame_reader_t reader;
    safety_t safety;
    inputs_t inputs;
    bool greeted;
} trap_t;

void trap_poll(trap_t *trap);
