"""The MCP server: parse, call, render."""
