// Says what the overview chart holds under the pointer. The chart may be redrawn at any time.
"use strict";

function showReadout(event) {
  const [plot, readout, cursor] = ["plot", "readout", "cursor"].map((id) => document.getElementById(id));
  if (!plot) return;
  cursor.setAttribute("visibility", plot.contains(event.target) ? "visible" : "hidden");
  readout.textContent = "";
  if (!plot.contains(event.target)) return;
  const [peaks, records] = [plot.dataset.peaks, plot.dataset.records].map((text) => text.split(" ").map(Number));
  const { left, width } = plot.getBoundingClientRect();
  const at = Math.min(peaks.length - 1, Math.max(0, Math.floor(((event.clientX - left) / width) * peaks.length)));
  const time = new Date((Number(plot.dataset.start) + at * plot.dataset.step) * 1000).toISOString();
  const surprise = peaks[at] ? `peak surprise ${peaks[at].toFixed(1)}` : "not scored";
  readout.textContent = `${time.slice(0, 16).replace("T", " ")} · ${records[at].toLocaleString("en")} records · ${surprise}`;
  for (const end of ["x1", "x2"]) cursor.setAttribute(end, `${(100 * (at + 0.5)) / peaks.length}%`);
}

addEventListener("pointermove", showReadout);
