"""Weather, insects, belt and camera around the real firmware core."""
