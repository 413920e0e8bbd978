"""Draw the chart in the manual's page on speed, from that page's own table."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

PAGES = Path(__file__).parents[1] / "doc" / "pages"
WAYS = {"": "as loaded", "optimized": "after optimize", "int8": "with int8"}

section = (PAGES / "speed.md").read_text().partition("### Networks")[2].partition("\n#")[0]
rows = re.findall(r"(?m)^\| (.*?, batch \d+)(?:, (\w+))?.*\| (\d+\.\d+) \|$", section)
names = list(dict.fromkeys(name for name, _, _ in rows))
figure, axes = plt.subplots(figsize=(7, 5), layout="constrained")
for position, (way, label) in enumerate(WAYS.items()):
    ratios = {name: float(ratio) for name, its_way, ratio in rows if its_way == way}
    places = [names.index(name) + 0.28 * (position - 1) for name in ratios]
    axes.bar_label(axes.barh(places, list(ratios.values()), 0.28, label=label), padding=2)
axes.axvline(1, color="grey", linestyle=":")
axes.set_yticks(range(len(names)), names)
axes.invert_yaxis()
axes.margins(x=0.1)
axes.set_xlabel("time from Octave, as a share of stock TensorFlow's from Python")
figure.legend(loc="outside upper right", ncols=3)
figure.savefig(PAGES / "pictures" / "speed.png", dpi=100)
