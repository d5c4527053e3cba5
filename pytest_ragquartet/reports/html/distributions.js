// A histogram for each metric. A perfect score has a bar of its own.

const BARS = { count: 11, width: 30, left: 5, floor: 70, tallest: 52 };

function histogram(group, name) {
  const bars = Array.from({ length: BARS.count }, () => ({ all: 0, low: 0 }));
  for (const row of group.items.filter((each) => has(each.scores[name]))) {
    const bar = bars[Math.floor(row.scores[name] * 10 + 1e-9)];
    bar.all += 1;
    bar.low += isLow(row, name);
  }
  const most = Math.max(1, ...bars.map((bar) => bar.all));
  const height = (count) => count && Math.max(2, (BARS.tallest * count) / most);
  const x = (score) => BARS.left + score * 10 * BARS.width;
  const threshold = group.thresholds[name];
  const low = bars.reduce((sum, bar) => sum + bar.low, 0);
  const varies = group.items.some((row) => has(row.scores[name]) && row.thresholds[name] !== threshold);
  const usual = threshold > 0 ? `${low} under ${threshold}` : "no threshold";
  const finding = varies ? `${low} under their thresholds` : usual;
  const column = (index, kind, count) => svg("rect", {
    class: kind, x: x(index / 10) + 2, width: BARS.width - 4, y: BARS.floor - height(count), height: height(count),
  });
  return el("figure", {},
    el("figcaption", { class: "top" }, el("b", {}, spaced(name)), el("span", { class: low ? "bad" : "quiet" }, finding)),
    svg("svg", { viewBox: "0 0 340 86", role: "img", "aria-label": `${spaced(name)}: ${finding}` },
      bars.map((bar, index) => bar.all > 0 && [
        column(index, "bar", bar.all),
        column(index, "bar low", bar.low),
        svg("text", { x: x(index / 10) + BARS.width / 2, y: BARS.floor - height(bar.all) - 4, "text-anchor": "middle" }, whole(bar.all)),
      ]),
      svg("line", { class: "grid", x1: x(0), x2: x(1.1), y1: BARS.floor, y2: BARS.floor }),
      threshold > 0 && svg("line", { class: "limit", x1: x(threshold), x2: x(threshold), y1: 2, y2: BARS.floor + 4 }),
      [[0, 0.01], [0.5, 0.5], [1, 1.05]].map(([label, at]) =>
        svg("text", { x: x(at), y: BARS.floor + 14, "text-anchor": "middle" }, label))));
}

function showDistributions(group) {
  show(one("#distributions"), metrics.map((name) => histogram(group, name)));
}
