// One mark for each row: its retriever's score across, and its generator's up.

const MAP = { left: 44, top: 6 };
const LOWEST = "lowest";
const halfOf = (half) => metrics.filter((name) => report.metrics[name] === half);

function offerAxes() {
  const named = (names) => names.map((name) => [name, spaced(name)]);
  const [retriever, generator] = [halfOf("retriever"), halfOf("generator")];
  offer(one("#across"), retriever.length ? named(retriever) : [[LOWEST, "not scored"]]);
  const lowest = generator.length ? [[LOWEST, "the lowest generator score"]] : [];
  offer(one("#up"), [...lowest, ...named([...generator, ...retriever])]);
}

// The map is drawn at the width that it has, so its text keeps its size on a small screen.
function measureMap() {
  const width = Math.max(240, one("#map").clientWidth);
  const height = Math.min(470, Math.max(320, 0.7 * width));
  Object.assign(MAP, { width, height, right: width - 6, bottom: height - 40, margin: Math.min(52, width / 12) });
}

function scoreOn(scores, name, half) {
  const known = (name === LOWEST ? halfOf(half) : [name]).map((each) => scores[each]).filter(has);
  return known.length ? Math.min(...known) : null;
}

// Rows with no score get a lane of their own before 0.
function axis(scores, from, to) {
  const inward = Math.sign(to - from) * MAP.margin;
  const lane = scores.includes(null) ? 1.7 * inward : 0;
  const place = (score) => (has(score) ? from + inward + lane + score * (to - from - 2 * inward - lane) : from + inward);
  return { place, ticks: [...(lane ? [null] : []), 0, 0.25, 0.5, 0.75, 1] };
}

// Steps on a honeycomb, the nearest first.
function honeycomb(cells) {
  const reach = Math.ceil(Math.sqrt(cells)) + 2;
  const span = Array.from({ length: 2 * reach + 1 }, (_, n) => n - reach);
  const distance = ([q, r]) => q * q + q * r + r * r;
  return span.flatMap((q) => span.map((r) => [q, r])).sort((a, b) => distance(a) - distance(b));
}

// Most rows share a few scores, so each takes the free cell that is nearest to its own.
function spread(rows, places) {
  const [[, most = 1] = []] = countBy(places, String);
  const size = Math.min(11, (1.75 * MAP.margin) / Math.sqrt(Math.max(most, rows.length / 3)));
  const [steps, taken, tried] = [honeycomb(rows.length), new Set(), new Map()];
  const order = rows.map((row, index) => ({ row, place: places[index] }));
  order.sort((a, b) => (a.row.kind === "healthy") - (b.row.kind === "healthy") || a.row.kind.localeCompare(b.row.kind));
  return order.map(({ row, place }) => {
    const r = Math.round(place[1] / (size * 0.866));
    const q = Math.round(place[0] / size - r / 2);
    let step = tried.get(`${q},${r}`) ?? 0;
    const cell = () => [q + steps[step][0], r + steps[step][1]];
    while (taken.has(String(cell()))) step += 1;
    tried.set(`${q},${r}`, step);
    taken.add(String(cell()));
    const [across, down] = cell();
    // However many there are, a fault's shape stays legible.
    const radius = Math.max(0.38 * size, row.kind === "healthy" ? 0 : 2);
    return { row, x: (across + down / 2) * size, y: down * size * 0.866, radius };
  });
}

function grid(across, up, labels) {
  const tick = (score) => (has(score) ? String(score) : "n/a");
  const { left, right, top, bottom } = MAP;
  return [
    across.ticks.map((score) => [
      svg("line", { class: "grid", x1: across.place(score), x2: across.place(score), y1: top, y2: bottom }),
      svg("text", { x: across.place(score), y: bottom + 16, "text-anchor": "middle" }, tick(score))]),
    up.ticks.map((score) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: up.place(score), y2: up.place(score) }),
      svg("text", { x: left - 4, y: up.place(score) + 4, "text-anchor": "end" }, tick(score))]),
    svg("text", { x: (left + right) / 2, y: bottom + 35, "text-anchor": "middle" }, labels[0]),
    svg("text", { transform: `translate(10 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, labels[1]),
  ];
}

function showMap(group) {
  const selects = [one("#across"), one("#up")];
  choose(selects[0], state.across, "context_recall");
  choose(selects[1], state.up, LOWEST);
  measureMap();
  const rows = group.items.filter((row) => row.outcome !== "skipped");
  const xs = rows.map((row) => scoreOn(row.scores, selects[0].value, "retriever"));
  const ys = rows.map((row) => scoreOn(row.scores, selects[1].value, "generator"));
  const [across, up] = [axis(xs, MAP.left, MAP.right), axis(ys, MAP.bottom, MAP.top)];
  const marks = spread(rows, rows.map((_, index) => [across.place(xs[index]), up.place(ys[index])]));
  const kinds = countBy(rows, (row) => row.kind);
  // A line would mislead where rows have thresholds of their own.
  const [limitX, limitY] = selects.map(({ value }) => thresholdsOf(group, value)).map((all) => all.length === 1 && all[0]);
  const ring = svg("circle", { class: "ring", r: 0 });
  const hint = "One mark for each row, spread out where they crowd. Click one to open it.";

  function nearest(event) {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse());
    const distance = (mark) => Math.hypot(mark.x - at.x, mark.y - at.y);
    const best = marks.reduce((a, b) => (distance(b) < distance(a) ? b : a), marks[0]);
    return best && distance(best) < 12 ? best : null;
  }

  function point(mark) {
    fill(ring, mark ? { cx: mark.x, cy: mark.y, r: mark.radius + 4 } : { r: 0 }, []);
    one("#pointed").textContent = mark ? `${mark.row.id}: ${mark.row.question}` : hint;
  }

  const chart = svg("svg", {
    viewBox: `0 0 ${MAP.width} ${MAP.height}`,
    role: "img",
    "aria-label": `A map of ${counted(rows.length, "row")}. The table below has the same scores.`,
    pointermove: (event) => point(nearest(event)),
    pointerleave: () => point(null),
    click: (event) => nearest(event) && go({ row: nearest(event).row.id }),
  },
  grid(across, up, selects.map(({ value, selectedOptions }, index) =>
    `${report.metrics[value] ?? ["retriever", "generator"][index]}: ${selectedOptions[0].text}`)),
  limitX > 0 && svg("line", { class: "limit", x1: across.place(limitX), x2: across.place(limitX), y1: MAP.top, y2: MAP.bottom }),
  limitY > 0 && svg("line", { class: "limit", x1: MAP.left, x2: MAP.right, y1: up.place(limitY), y2: up.place(limitY) }),
  kinds.map(([kind]) => markPath(kind, marks.filter(({ row }) => row.kind === kind))),
  ring);
  show(one("#map"), chart);
  point(null);
  show(one("#legend"), kinds.map(([kind, count]) => {
    const excused = rows.filter((row) => row.kind === kind && row.outcome === "xfailed").length;
    return el("button", { type: "button", click: () => filterRows({ diagnosis: kind }) },
      kindLabel(kind), el("b", {}, whole(count)), excused > 0 && el("span", { class: "quiet" }, ` (${whole(excused)} excused)`));
  }));
}
