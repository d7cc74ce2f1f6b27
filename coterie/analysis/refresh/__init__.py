"""A later table against a live model: feed faults, drift, new groups and segment identity."""
