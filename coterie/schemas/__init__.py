"""Table contracts and stored records, with the errors and helpers that all layers share."""
