"""One module for each algorithm; `registry` lists them."""
