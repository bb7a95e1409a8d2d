"""A season of faults around the real service. docs/running.md says what is shortened."""
