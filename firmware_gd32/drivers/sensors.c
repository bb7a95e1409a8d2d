#include "sensors.h"

void sensors_poll(sensors_t *sensors, inputs_t *inputs, uint32_t elapsed_ms)
{
    analog_poll(&sensors->analog, sensors->own);
    contacts_poll(&sensors->contacts, sensors->own, elapsed_ms);
    air_poll(&sensors->air, sensors->own, elapsed_ms);
    weather_head_poll(&sensors->head, sensors->from_head, elapsed_ms);

    for (int n = 0; n < SENSOR_COUNT; n++) {
        sample_t *own = &sensors->own[n], *spare = &sensors->from_head[n];
        sample_age(own, elapsed_ms);
        sample_age(spare, elapsed_ms);
        /* The head measures air and light too, and stands in for a chip that fails. */
        bool stands_in = own->quality == QUALITY_ABSENT ||
                         (own->quality != QUALITY_GOOD && spare->quality == QUALITY_GOOD);
        inputs->values[n] = (stands_in ? spare : own)->value;
        inputs->qualities[n] = (stands_in ? spare : own)->quality;
    }
    inputs->door_open = sensors->contacts.high[DIGITAL_DOOR];
    inputs->service_switch = sensors->contacts.high[DIGITAL_SERVICE];
}
