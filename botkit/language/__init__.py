"""What botkit reads from, and writes as, text."""
