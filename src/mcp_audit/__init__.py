"""What your MCP servers cost in context tokens, and how to pay less."""

__version__ = "0.1.0"
