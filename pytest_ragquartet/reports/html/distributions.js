// A histogram for each metric. A perfect score has a bar of its own.

const BARS = { count: 11, floor: 50, tallest: 34, mostLimits: 4 };
const scoredOn = (group, name) => group.items.filter((row) => has(row.scores[name]));
const thresholdsOf = (group, name) => [...new Set(scoredOn(group, name).map((row) => row.thresholds[name] ?? 0))];

function histogram(group, name) {
  const bars = Array.from({ length: BARS.count }, () => ({ all: 0, low: 0 }));
  for (const row of scoredOn(group, name)) {
    const bar = bars[Math.floor(row.scores[name] * 10 + 1e-9)];
    bar.all += 1;
    bar.low += isLow(row, name);
  }
  const most = Math.max(1, ...bars.map((bar) => bar.all));
  const height = (count) => count && Math.max(2, (BARS.tallest * count) / most);
  const x = (score) => `${(1000 * score) / BARS.count}%`;
  const thresholds = thresholdsOf(group, name);
  const low = bars.reduce((sum, bar) => sum + bar.low, 0);
  const limit = thresholds.length > 1 ? `${low < 2 ? "its" : "their"} own threshold` : thresholds[0] && asThreshold(thresholds[0]);
  const finding = limit ? `${low ? counted(low, "row") : "no row"} under ${limit}` : "no threshold";
  const column = (index, kind, count) => svg("rect", {
    class: kind, x: x(index / 10 + 0.007), width: x(0.086), y: BARS.floor - height(count), height: height(count),
  });
  return el("figure", {},
    el("figcaption", { class: "top" }, el("b", {}, spaced(name)), el("span", { class: low ? "bad" : "quiet" }, finding)),
    svg("svg", { height: BARS.floor + 16, role: "img", "aria-label": `${spaced(name)}: ${finding}` },
      bars.map((bar, index) => bar.all > 0 && [
        column(index, "bar", bar.all),
        column(index, "bar low", bar.low),
        svg("text", { x: x(index / 10 + 0.05), y: BARS.floor - height(bar.all) - 4, "text-anchor": "middle" }, whole(bar.all)),
      ]),
      svg("line", { class: "grid", x1: x(0), x2: x(1.1), y1: BARS.floor, y2: BARS.floor }),
      thresholds.length <= BARS.mostLimits && thresholds.map((at) =>
        at > 0 && svg("line", { class: "limit", x1: x(at), x2: x(at), y1: 4, y2: BARS.floor + 4 })),
      [0, 0.5, 1].map((score) => svg("text", { x: x(score + 0.05), y: BARS.floor + 14, "text-anchor": "middle" }, score))));
}

function showDistributions(group) {
  const scored = metrics.filter((name) => thresholdsOf(group, name).length);
  show(one("#distributions"), scored.length ? scored.map((name) => histogram(group, name)) : "No row has a score.");
  // Two abreast leave no room for long counts.
  one("#distributions").classList.toggle("many", scored.length > 6 && group.rows < 300);
}
