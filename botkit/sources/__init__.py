"""Readers of other people's formats, and the join that makes one account of their records."""
