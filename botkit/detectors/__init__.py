"""Detectors, the protocol that trains them, and the model folder."""
