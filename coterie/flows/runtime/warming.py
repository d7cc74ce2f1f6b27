"""Work that is worth doing while Prefect's API boots, most useful first."""

from importlib import import_module


def _load_kernels() -> None:
    from coterie.analysis.warming import warm_up

    warm_up()


def _load_report() -> None:
    from coterie.report.preload import preload

    preload()


def _load_late_imports() -> None:
    """Prefect, pandera and the checks import these only when they are first used."""
    for name in ("fastapi.encoders", "pandera.backends.pandas.builtin_checks", "scipy.optimize"):
        import_module(name)


WARM_UPS = (_load_kernels, _load_late_imports, _load_report)
