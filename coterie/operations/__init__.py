"""Jobs that join tables, analysis and the store without starting Prefect."""
