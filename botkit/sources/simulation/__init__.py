"""The demo corpus: invented accounts for examples, tests and benchmarks. Figures on it say nothing of real bots."""
