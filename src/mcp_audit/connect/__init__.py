"""Talking to servers. Only `processes` is light: the rest imports the SDK."""
