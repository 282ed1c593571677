"""Explores rollouts by machine, and says whether the seven rules of docs/rollout-proofs.md hold.

python -m tests.simulator sequences --count 10000
python -m tests.simulator sequences --first 4711 --count 1    # tells that story if it fails
python -m tests.simulator busy --count 1000
python -m tests.simulator kills
python -m tests.simulator faults
"""

import argparse
import functools
import gc
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.simulator import stories
from tests.simulator.old_faults import FAULTS, first_seed_to_fail
from tests.simulator.rules import BrokenRule

SWEPT = ({}, {"rollout_soak": "10m", "rollout_canary": False})


def attempt(story):
    try:
        return story(), None
    except BrokenRule as broken:
        return None, (str(broken), broken.__notes__[0])


def explore(pool, tries):
    counts, failures = Counter(), []
    for had, failure in pool.map(attempt, tries, chunksize=10):
        counts.update(had or ())
        if failure:
            failures.append(failure)
            print(failure[1].partition("\n")[0].partition(":")[0], failure[0], flush=True)
    if len(tries) == 1 and failures:
        print(failures[0][1])
    print(*(f"{name}: {count:,}" for name, count in sorted(counts.items())), sep="\n")
    print(f"{len(tries) - len(failures):,} of {len(tries):,} held all seven rules.")
    return not failures


def kills():
    return [
        functools.partial(stories.killed_at, moment, undoing, then_undo, **variables)
        for variables in SWEPT
        for undoing, then_undo in ((False, False), (False, True), (True, True))
        for moment in stories.writes_of(undoing, **variables)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["sequences", "busy", "kills", "faults"])
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--jobs", type=int, default=2)
    options, began = parser.parse_args(), time.monotonic()
    seeds = range(options.first, options.first + options.count)
    gc.freeze()
    gc.set_threshold(100_000)  # Saves about a tenth of the time.
    with ProcessPoolExecutor(options.jobs) as pool:
        if options.what == "faults":
            found = []
            for name, result in zip(FAULTS, pool.map(first_seed_to_fail, FAULTS, [seeds] * len(FAULTS)), strict=True):
                print(f"{name}: {result or 'NOT FOUND'}", flush=True)
                found.append(result)
            held = all(found)
        else:
            sequences = [functools.partial(stories.sequence, seed, options.what == "busy") for seed in seeds]
            held = explore(pool, kills() if options.what == "kills" else sequences)
    print(f"{time.monotonic() - began:.0f} s")
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
