// The table of rows. It draws a page at a time, so that its size does not matter.

const PAGE = 50;
const table = { group: null, rows: [], shown: 0 };
const urgency = (row) => Object.keys(OUTCOMES).indexOf(row.outcome);
const textOf = (row) => (row.text ??= [
  row.id, row.question, (row.answer ?? []).map(([text]) => text).join(""), row.error, row.tags, row.wanted, row.references,
  row.contexts?.map(([name]) => name), row.claims.map(({ text, id }) => [text, id]), Object.values(row.findings),
].flat(Infinity).join("\n").toLowerCase());

// For each filter but the search: a row's values, and what a value is called.
const FILTERS = {
  search: null,
  outcome: [(row) => [row.outcome], (outcome) => own(OUTCOMES, outcome)],
  diagnosis: [(row) => [row.kind], (kind) => own(report.kinds, kind)?.title],
  change: [(row) => (table.group.compared ? [row.direction] : []), String],
  tag: [(row) => row.tags, String],
};
const fits = (row, name) =>
  (name === "search" ? textOf(row).includes(state.search.trim().toLowerCase()) : FILTERS[name][0](row).includes(state[name]));

function scoreCell(row, name) {
  if (!isLow(row, name)) return fixed(row.scores[name]);
  return el("b", { class: "low", title: `under ${row.low[name][1]}` }, row.low[name][0]);
}

function changeCell({ change, direction }) {
  if (!change) return !["unmoved", "not scored"].includes(direction) && el("span", { class: "quiet" }, direction);
  const worse = direction === "worse";
  return [el("span", { class: worse ? "bad" : "good" }, `${worse ? "\u25bc" : "\u25b2"}\u00a0${direction}`),
    el("small", { class: "quiet" }, change.stage)];
}

const COLUMNS = [
  { name: "outcome", key: urgency, cell: (row) => badge(row.outcome) },
  {
    name: "question",
    style: "question",
    key: (row) => row.question.toLowerCase(),
    cell: (row) => [link({ row: row.id }, { dir: "auto" }, row.question), el("small", { class: "quiet" }, row.id)],
  },
  { name: "diagnosis", key: (row) => row.kind, cell: (row) => kindLabel(row.kind) },
  ...metrics.map((name) => ({ name, style: "number", key: (row) => row.scores[name], cell: (row) => scoreCell(row, name) })),
  { name: "change", style: "change", needsBaseline: true, key: (row) => row.change?.size ?? 0, cell: changeCell },
];
const columns = () => COLUMNS.filter((column) => !column.needsBaseline || table.group.compared);

// In the address, a minus before the column's name means the highest first.
function comparer() {
  const column = COLUMNS.find(({ name }) => name === state.sort.replace(/^-/, ""));
  if (!column) return (a, b) => urgency(a) - urgency(b) || (a.change?.size ?? 0) - (b.change?.size ?? 0);
  const sign = state.sort.startsWith("-") ? -1 : 1;
  return (a, b) => {
    const [first, second] = [column.key(a), column.key(b)];
    return has(first) && has(second) ? ((first > second) - (first < second)) * sign : has(second) - has(first);
  };
}

function showMore() {
  const page = table.rows.slice(table.shown, table.shown + PAGE);
  const lines = page.map((row) => el("tr", { click: () => go({ row: row.id }) }, columns().map(({ name, style, key, cell }) =>
    el("td", { class: has(key(row)) ? style ?? null : `${style} none`, "data-label": spaced(name) }, cell(row)))));
  one("#rows tbody").append(...lines);
  table.shown += page.length;
  const all = table.group.items.length;
  const narrowed = table.rows.length < all ? `, of ${whole(all)} in all` : "";
  one("#count").textContent = `Showing ${whole(table.shown)} of ${counted(table.rows.length, "row")}${narrowed}`;
  one("#more").hidden = table.shown === table.rows.length;
  fitTable(one("#rows"));
  return lines[0];
}

function filterRows(filters) {
  go({ ...Object.fromEntries(Object.keys(FILTERS).map((name) => [name, ""])), ...filters });
  one(`#${Object.keys(filters).find((name) => name in FILTERS) ?? "search"}`).focus({ preventScroll: true });
  one("#rows-card").scrollIntoView();
}

// Each choice counts the rows that it would show, with the other filters as they are.
function offerFilter(name, active) {
  const [valuesOf, label] = FILTERS[name];
  const counts = new Map(countBy(table.group.items.flatMap(valuesOf), String).map(([value]) => [value, 0]));
  if (state[name]) counts.set(state[name], 0);
  for (const row of table.group.items.filter((each) => active.every((other) => other === name || fits(each, other)))) {
    for (const value of valuesOf(row)) counts.set(value, counts.get(value) + 1);
  }
  const choices = [...counts].map(([value, count]) => [value, `${label(value) ?? value} (${whole(count)})`]);
  offer(one(`#${name}`), [["", "any"], ...(name === "tag" ? choices.sort() : choices)]);
  one(`#${name}`).parentNode.hidden = counts.size === 0;
}

function heading({ name, style }) {
  const order = state.sort === name ? "ascending" : state.sort === `-${name}` && "descending";
  const sort = () => {
    go({ sort: state.sort === name ? `-${name}` : name });
    one("#rows [aria-sort] button").focus();
  };
  return el("th", { class: style ?? null, scope: "col", "aria-sort": order }, el("button", { type: "button", click: sort }, spaced(name)));
}

function showTable(group) {
  const active = Object.keys(FILTERS).filter((name) => state[name]);
  table.group = group;
  table.rows = group.items.filter((row) => active.every((name) => fits(row, name))).sort(comparer());
  table.shown = 0;
  for (const name of Object.keys(FILTERS)) {
    if (FILTERS[name]) offerFilter(name, active);
    if (one(`#${name}`).value !== state[name]) one(`#${name}`).value = state[name];
  }
  one("#clear").hidden = active.length === 0;
  show(one("#rows thead"), el("tr", {}, columns().map(heading)));
  show(one("#rows tbody"));
  showMore();
}
