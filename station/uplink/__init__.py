"""Reports to the outside world, from the outbox on disk."""
