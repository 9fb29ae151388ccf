"""The experiments as PNG figures."""

import io
from collections.abc import Callable, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seamgrade_trainer.reproduction.synthetic import PUBLISHED, NoiseRow, SetRow
from seamgrade_trainer.reproduction.training_size import SizeRow

_STYLES = {"OLS": "C1s-", "LSOC": "C0o-", "OLR": "C2^-"}


def plot_sets(rows: Sequence[SetRow]) -> bytes:
    def panel(axes: Axes, name: str) -> None:
        own = [row for row in rows if row.data == name]
        bars = axes.bar(
            [row.method for row in own], [row.ten_fold_accuracy for row in own], label="here, 10-fold"
        )
        axes.bar_label(bars, fmt="%.1f", label_type="center", color="white")
        known = {row.method: row.published_accuracy for row in own if row.published_accuracy}
        axes.plot(list(known), list(known.values()), "k*", markersize=12, label="published")

    return _figure([row.data for row in rows], panel, "")


def plot_noise(rows: Sequence[NoiseRow]) -> bytes:
    def panel(axes: Axes, name: str) -> None:
        _curves(axes, name, rows)
        published = [accuracy for (data, _), (accuracy, _) in PUBLISHED.items() if data == name]
        axes.plot([0] * len(published), published, "k*", markersize=12, label="published, no noise")

    return _figure([row.data for row in rows], panel, "Noise, % of the mean class distance")


def plot_sizes(rows: Sequence[SizeRow]) -> bytes:
    return _figure(
        [row.features for row in rows], lambda axes, name: _curves(axes, name, rows), "Specimens learnt from"
    )


def _curves(axes: Axes, name: str, rows: Sequence[tuple[str, str, int, float]]) -> None:
    for method, style in _STYLES.items():
        if points := [row[2:] for row in rows if row[:2] == (name, method)]:
            axes.plot([x for x, _ in points], [y for _, y in points], style, markersize=4, label=method)


def _figure(names: Sequence[str], panel: Callable[[Axes, str], None], x_label: str) -> bytes:
    titles = list(dict.fromkeys(names))
    figure = Figure(figsize=(4.4 * len(titles), 3.8), layout="constrained")
    for place, title in enumerate(titles, 1):
        axes = figure.add_subplot(1, len(titles), place)
        panel(axes, title)
        axes.set(title=title, xlabel=x_label, ylabel="Accuracy, %", ylim=(0, 100))
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=130)
    return content.getvalue()
