"""The spec, table contracts and result records."""
