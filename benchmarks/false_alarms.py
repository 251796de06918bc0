"""The false-alarm rate that `scene` really gives, on generated footage that it has not seen.

python -m benchmarks.false_alarms [HOURS]
"""

import sys
from typing import get_args

import jvad
from jvad.video.synthetic import Kind, Planted, Street

SIZE = {"width": 192, "height": 128}

if __name__ == "__main__":
    hours = float(sys.argv[1]) if len(sys.argv) > 1 else 2.0
    unseen = [Street(f"unseen{seed}", hours * 900, seed=seed, **SIZE) for seed in range(10, 14)]
    model = jvad.fit(Street("normal", 1200, seed=1, **SIZE))
    run = jvad.scan(unseen, model=model)
    for rate in (1, 3, 10, 30, 100):
        print(f"asked for {rate} an hour: {len(run.at_rate(rate).events) / hours:.1f}")
    planted = [
        Planted(kind, 10 + 30 * i, 12 if kind == "bag" else 6)
        for i, kind in enumerate(get_args(Kind))
    ]
    events = jvad.scan(Street("planted", 190, tuple(planted), seed=2, **SIZE), model=model).events
    for kind, start_s, duration_s in planted:
        print(
            f"{kind}: {[e.reason for e in events if start_s <= e.peak_s <= start_s + duration_s]}"
        )
