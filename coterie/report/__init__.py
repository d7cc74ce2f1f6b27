"""The report: charts, HTML and PDF, arranged from a finished study."""
