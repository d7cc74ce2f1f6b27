"""Statistics on arrays. Nothing here opens a file or prints."""
