"""Counting tokens as each provider does, offline."""
