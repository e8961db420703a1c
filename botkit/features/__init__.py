"""Feature blocks, and the recipe that replays them."""
