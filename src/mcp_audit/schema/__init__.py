"""JSON Schema: walking and validating."""
