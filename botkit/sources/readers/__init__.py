"""One module per format. Each has a `READER`, listed in `botkit.sources.formats`."""
