"""From boxes to what an agronomist wants to know. Pure."""
