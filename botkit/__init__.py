"""botkit finds social bots. docs/python.md lists the function behind each command."""

__version__ = "0.2.0"
