/* A Renke-type weather head on RS-485: Modbus RTU, 4800 8N1, address 1. */
#pragma once

#include "sample.h"

enum { HEAD_BAUD = 4800, HEAD_REGISTERS = 12, HEAD_REPLY = 3 + 2 * HEAD_REGISTERS + 2 };

typedef struct {
    uint8_t heard[HEAD_REPLY]; /* the latest bytes, whatever came before them */
    bool heard_anything, answered;
    uint32_t next_question_ms, dark_ms;
} weather_head_t;

void weather_head_poll(weather_head_t *head, sample_t samples[SENSOR_COUNT], uint32_t elapsed_ms);
