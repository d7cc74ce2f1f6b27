"""The spec, table contracts and records, with the errors and helpers that all layers share."""
