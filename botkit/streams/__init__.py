"""The three streams (accounts, features, scores), and how they are read and written."""
