"""Talking to an organisation's own MCP servers. It is slow to import, so that is done on use."""
