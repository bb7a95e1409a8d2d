"""The serial link to the MCU."""
