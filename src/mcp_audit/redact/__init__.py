"""Keeping a config's secrets out of everything that is shown or saved."""

from mcp_audit.redact.shapes import MASK, SECRET_NAME, masked_arguments, masked_url
from mcp_audit.redact.values import Redactor

__all__ = ["MASK", "SECRET_NAME", "Redactor", "masked_arguments", "masked_url"]
