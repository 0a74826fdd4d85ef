"""Offline keyword search over the tools of many servers."""

from .index import Index
from .summary import summarise

__all__ = ["Index", "summarise"]
