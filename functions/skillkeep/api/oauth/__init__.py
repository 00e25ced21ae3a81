"""Signing in: OAuth for MCP hosts, the console's sessions, and organisations' own providers."""
