"""`inspect`: describes a stream or a model, and flags what would make results misleading."""
