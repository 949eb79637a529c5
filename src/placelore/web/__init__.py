"""The map page and the HTTP server."""
