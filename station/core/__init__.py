"""Decides everything, and touches nothing: no I/O, no threads, no clock. Start at `step`."""
