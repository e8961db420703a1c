"""Fine-tunes a language model to tell bots from humans in any domain: MGDIL, Eq. 8-20. See docs/mgdil.md."""
