"""Finding, reading and editing the configs of MCP clients."""
