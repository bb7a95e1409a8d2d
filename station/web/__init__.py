"""The local API and the page."""
