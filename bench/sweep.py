"""Times every public call at four sizes. Run `python -m bench.sweep [PART OF A NAME ...]`."""

import sys
import time
import warnings

from fastkde._precompile import precompile

from .pages import duration, machine, publish, ratio, table
from .sweep_calls import CALLS, VARIANTS, Case, variant_calls

SIZES = (10**2, 10**4, 10**6, 10**7)


def seconds(call, budget=0.2):
    """The least time of a few warm calls; a slow one is run once."""
    times = []
    while len(times) < 30 and (sum(times[1:]) < budget and sum(times) < 1):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def sweep(calls):
    cells, gaps = {call.name: [] for call in calls}, {}
    for size in SIZES:
        with Case(size) as case:
            read = seconds(case.x.sum)
            for call in calls:
                if size > call.most:
                    cells[call.name].append("")
                    continue
                ours = seconds(lambda call=call, case=case: call.ours(case))
                if call.peer and size <= call.peer_most:
                    theirs = seconds(lambda call=call, case=case: call.peer(case))
                    beside = f"**{ratio(theirs / ours)}**"
                    gaps[call.name] = max(gaps.get(call.name, 0), ours / theirs)
                else:
                    beside = f"{ours / read:,.0f} passes" if size >= 10**6 else ""
                cells[call.name].append(f"{duration(ours)} {beside}".strip())
                gaps.setdefault(call.name, 0)
                print(call.name, size, cells[call.name][-1], file=sys.stderr, flush=True)
    ordered = sorted(calls, key=lambda call: -gaps[call.name])
    rows = [[call.name, call.peer_name, *cells[call.name]] for call in ordered]
    return table(["Call", "Peer", "n = 1e2", "1e4", "1e6", "1e7"], rows)


def variants():
    times = {name: [seconds(call) for call in variant_calls(name)] for name in VARIANTS}
    plain = times.pop("plain")
    rows = [["plain", *map(duration, plain)]]
    rows += [
        [name, *(ratio(t / p) for t, p in zip(row, plain, strict=True))]
        for name, row in times.items()
    ]
    names = ["`density`", "`logpdf`", "`ppf`"]
    return table(["Input", *names, *(f"{name}, fixed bandwidth" for name in names)], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    precompile()
    if wanted := sys.argv[1:]:
        chosen = [call for call in CALLS if any(part in call.name for part in wanted)]
        print(variants() if wanted == ["variants"] else sweep(chosen))
    else:
        publish("speed.md", "calls", f"{sweep(CALLS)}\n\n{machine()}.")
        publish("speed.md", "variants", variants())
