"""`complete-edges`: infers the edges that privacy and partial crawls have hidden."""
