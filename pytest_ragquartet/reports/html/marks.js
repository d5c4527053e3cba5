// Each diagnosis has a mark of its own, which can be told from the others without its colour.

// Corners are for a radius of 1.
const polygon = (corners, radius, turn = 0, inner = 1) =>
  Array.from({ length: corners }, (_, n) => {
    const angle = 2 * Math.PI * (n / corners + turn);
    const reach = radius * (n % 2 ? inner : 1);
    return [reach * Math.sin(angle), -reach * Math.cos(angle)];
  });
const SHAPES = {
  square: polygon(4, 1.2, 1 / 8),
  diamond: polygon(4, 1.3),
  up: polygon(3, 1.4),
  down: polygon(3, 1.4, 1 / 2),
  left: polygon(3, 1.4, 3 / 4),
  right: polygon(3, 1.4, 1 / 4),
  pentagon: polygon(5, 1.2),
  hexagon: polygon(6, 1.2),
  star: polygon(10, 1.5, 0, 0.45),
  plus: polygon(8, 1.55, 0, 0.35),
  cross: polygon(8, 1.55, 1 / 8, 0.35),
  bar: [[-1.3, -0.5], [1.3, -0.5], [1.3, 0.5], [-1.3, 0.5]],
  dot: polygon(10, 0.85),
};
// A shape, and the classes that paint it. Blue is for the search, and green for the labels.
const MARKS = new Map(Object.entries({
  healthy: ["dot", "calm"],
  skipped: ["dot", "calm hollow"],
  error: ["cross", "ink"],
  own_test: ["hexagon", "ink hollow"],
  retrieval_miss: ["square", "blue"],
  lost_context: ["square", "blue hollow"],
  no_search: ["hexagon", "blue"],
  noisy_context: ["plus", "blue"],
  hallucination: ["up", "red"],
  wrong_answer: ["up", "red hollow"],
  evasive: ["diamond", "amber"],
  bad_citation: ["diamond", "amber hollow"],
  unanswered: ["down", "violet"],
  should_refuse: ["star", "pink"],
  missing_text: ["left", "pink hollow"],
  forbidden_text: ["left", "pink"],
  stale_label: ["pentagon", "green"],
  miss_or_stale_label: ["pentagon", "green hollow"],
  long_label: ["bar", "green"],
  reference_conflict: ["right", "green"],
  reference_not_found: ["right", "green hollow"],
}));
// Criteria and your own metrics take these in turn.
const SPARE_MARKS = ["violet", "brown"].flatMap((colour) =>
  ["down", "star", "bar", "plus", "cross"].map((shape) => [shape, `${colour} hollow`]));
Object.keys(report.kinds).filter((kind) => !MARKS.has(kind)).sort()
  .forEach((kind, n) => MARKS.set(kind, SPARE_MARKS[n % SPARE_MARKS.length]));

function markPath(kind, places) {
  const [shape, paint] = MARKS.get(kind);
  const outline = ({ x, y, radius }) =>
    `M${SHAPES[shape].map(([dx, dy]) => `${(x + dx * radius).toFixed(1)} ${(y + dy * radius).toFixed(1)}`).join("L")}Z`;
  return svg("path", { class: `mark ${paint}`, "data-kind": kind, d: places.map(outline).join("") });
}

const kindLabel = (kind) => el("span", { class: "kind" },
  svg("svg", { class: "icon", viewBox: "0 0 14 14", "aria-hidden": "true" }, markPath(kind, [{ x: 7, y: 7.5, radius: 4.4 }])),
  spaced(report.kinds[kind].title));
