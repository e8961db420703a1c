"""The one benchmark of every command. See docs/benchmarks.md."""
