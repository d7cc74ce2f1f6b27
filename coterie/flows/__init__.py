"""Prefect flows: the order of steps, nothing else."""

import coterie.tasks  # noqa: F401  (turns telemetry off before any flow imports Prefect)
