"""Reading and writing tables: files, URLs and databases."""
