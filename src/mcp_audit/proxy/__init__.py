"""The lazy proxy: one MCP server that stands in for many."""
