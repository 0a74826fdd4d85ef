"""JSON Schema: walking, validating and slimming."""
