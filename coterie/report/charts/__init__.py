"""Each chart takes figures that the analysis computed and returns markup."""
