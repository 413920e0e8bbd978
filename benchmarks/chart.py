"""Draw the chart in the manual's page on speed, from that page's own table."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

PAGES = Path(__file__).parents[1] / "doc" / "pages"

section = (PAGES / "speed.md").read_text().partition("### Networks")[2].partition("\n#")[0]
rows = re.findall(r"(?m)^\| (.*?) \|.*\| (\d+\.\d+) \| .*\|$", section)
names = [name for name, _ in rows[::2]]
figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
for offset, label, part in ((-0.2, "as loaded", rows[::2]), (0.2, "after optimize", rows[1::2])):
    places = [position + offset for position in range(len(part))]
    axes.bar_label(
        axes.barh(places, [float(ratio) for _, ratio in part], 0.4, label=label), padding=2
    )
axes.axvline(1, color="grey", linestyle=":")
axes.set_yticks(range(len(names)), names)
axes.invert_yaxis()
axes.set_xlabel("time from Octave, as a share of stock TensorFlow's from Python")
figure.legend(loc="outside upper right", ncols=2)
figure.savefig(PAGES / "pictures" / "speed.png", dpi=100)
