"""The running service: threads that turn the world into events, and effects into I/O."""
