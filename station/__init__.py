"""A light trap that lures, photographs and counts corn pests."""
