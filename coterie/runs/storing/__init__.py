"""Writing a run folder, and reading back the rows and figures that it keeps."""
