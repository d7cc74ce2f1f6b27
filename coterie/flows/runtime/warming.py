"""Work that is worth doing while Prefect's API boots, most useful first."""


def _load_kernels() -> None:
    from coterie.analysis.warming import warm_up

    warm_up()


def _load_report() -> None:
    from coterie.report.preload import preload

    preload()


WARM_UPS = (_load_kernels, _load_report)
