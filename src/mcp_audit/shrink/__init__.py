"""Smaller forms of a tool list: slimmed, folded into routers, or behind the proxy."""
