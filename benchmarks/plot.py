"""Plot ROUGE-1 against throughput for the README, from the results of `make bench`.

python -m benchmarks.plot
"""

import json

import matplotlib as mpl
from matplotlib.figure import Figure

from benchmarks.speed import RESULTS_PATH
from benchmarks.systems import BART

FACTSUM_LABELS = {"facts": "factsum facts", "fusion": "factsum fusion"}


def main() -> None:
    results = json.loads(RESULTS_PATH.read_text())
    rows = [row for row in results["processes"] if "rouge1" in row]
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "factsum"})
    axes = (figure := Figure((7, 3.6), layout="constrained")).subplots()
    for row in rows:
        point, name = (row["rate"], row["rouge1"]), row["name"]
        color = "#b3410e" if name in FACTSUM_LABELS else "#444"
        axes.plot(*point, "o", color=color)
        label = (FACTSUM_LABELS | {"lead": "Lead-3", BART: "BART-large"}).get(name, name)
        axes.annotate(label, point, (0, 7), textcoords="offset points", ha="center", color=color)
    axes.set(xscale="log", xlabel="Articles per second on two cores", ylabel="ROUGE-1")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.17)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig("docs/quality-and-speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
