"""Metrics, with their uncertainty and their baselines."""
