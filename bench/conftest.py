"""After a run, prints the ratios; after a whole one, also writes them into docs/speed.md."""

from collections import defaultdict
from importlib.metadata import version

from matplotlib.figure import Figure

from .jobs import OURS
from .pages import DOCS, duration, machine, publish, ratio, table

PACKAGES = ["numba", "numpy", "scipy", "scikit-learn", "statsmodels", "KDEpy", "arviz", "diptest"]
PACKAGES += ["pyvinecopulib", "kernelsmooth", "getdist", "seaborn"]


def _chart(ratios):
    figure = Figure((9, 0.24 * len(ratios) + 1), layout="constrained")
    ax = figure.add_subplot(xscale="log", xlabel="the fastest peer's time over ours")
    values = list(ratios.values())
    bars = ax.barh(
        [name.replace("`", "") for name in ratios],
        [value - 1 for value in values],
        left=1,
        color=["#0072b2" if value >= 1 else "#d55e00" for value in values],
    )
    ax.bar_label(bars, map(ratio, values), padding=3, fontsize="small")
    ax.set(xlim=(min(*values, 1) / 3, max(values) * 4), ylim=(len(values) - 0.4, -0.6))
    figure.savefig(DOCS / "pictures" / "speed.png", dpi=90)


def pytest_terminal_summary(config, exitstatus):
    jobs = defaultdict(dict)
    for run in config._benchmarksession.benchmarks:
        if info := run.extra_info:
            jobs[info["job"]][info["contender"]] = info
    rows, ratios = [], {}
    for name, runs in jobs.items():
        if len(runs) < 2 or not (ours := runs.pop(OURS, None)):
            continue
        peer = min(runs.values(), key=lambda run: run["time"])
        ratios[name] = peer["time"] / ours["time"]
        times = duration(ours["time"]), f"{peer['contender']} {duration(peer['time'])}"
        errors = ("" if run["error"] is None else f"{run['error']:.1g}" for run in (ours, peer))
        rows.append([name, *times, f"**{ratio(ratios[name])}**", *errors])
    text = table(["Job", "Ours", "Fastest peer", "Ratio", "Our error", "Its error"], rows)
    if config.option.keyword or exitstatus or not rows:
        print(text)
        return
    versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    publish("speed.md", "speed", f"{text}\n\n{machine()}; {versions}.")
    _chart(ratios)
