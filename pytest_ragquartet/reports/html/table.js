// The table of rows. It draws a page at a time, so that its size does not matter.

const PAGE = 50;
const table = { group: null, rows: [], shown: 0, column: null, descending: false };
const urgency = (row) => Object.keys(OUTCOMES).indexOf(row.outcome);
const directionOf = (row) => row.change?.direction ?? (row.before ? "unmoved" : "new");
const textOf = (row) =>
  (row.text ??= [row.id, row.question, (row.answer || []).map(([text]) => text).join("")].join("\n").toLowerCase());

const FILTERS = {
  search: (row, words) => textOf(row).includes(words.trim().toLowerCase()),
  outcome: (row, outcome) => row.outcome === outcome,
  kind: (row, kind) => row.kind === kind,
  direction: (row, direction) => directionOf(row) === direction,
  tag: (row, tag) => row.tags.includes(tag),
};

function scoreCell(row, name) {
  if (!isLow(row, name)) return fixed(row.scores[name]);
  return el("b", { class: "low", title: `under ${row.low[name][1]}` }, row.low[name][0]);
}

function changeCell({ change, before }) {
  if (!change) return el("span", { class: "quiet" }, before ? "" : "new");
  const worse = change.direction === "worse";
  return [el("span", { class: worse ? "bad" : "good" }, `${worse ? "\u25bc" : "\u25b2"} ${change.direction}`),
    el("small", { class: "quiet" }, change.stage)];
}

const COLUMNS = [
  { name: "outcome", key: urgency, cell: (row) => badge(row.outcome) },
  {
    name: "question",
    style: "question",
    key: (row) => row.question.toLowerCase(),
    cell: (row) => [el("button", { class: "link", type: "button", dir: "auto" }, row.question), el("small", { class: "quiet" }, row.id)],
  },
  { name: "diagnosis", key: (row) => row.kind, cell: (row) => kindLabel(row.kind) },
  ...metrics.map((name) => ({ name, style: "number", key: (row) => row.scores[name], cell: (row) => scoreCell(row, name) })),
  { name: "change", needsBaseline: true, key: (row) => row.change?.size ?? 0, cell: changeCell },
];
const columns = () => COLUMNS.filter((column) => !column.needsBaseline || table.group.since);

function compare(a, b) {
  if (!table.column) return urgency(a) - urgency(b) || (a.change?.size ?? 0) - (b.change?.size ?? 0);
  const [first, second] = [table.column.key(a), table.column.key(b)];
  if (!has(first) || !has(second)) return has(second) - has(first);
  return ((first > second) - (first < second)) * (table.descending ? -1 : 1);
}

function showMore() {
  const page = table.rows.slice(table.shown, table.shown + PAGE);
  const lines = page.map((row) => el("tr", { click: () => openRow(row) },
    columns().map((column) => el("td", { class: column.style ?? null }, column.cell(row)))));
  one("#rows tbody").append(...lines);
  table.shown += page.length;
  const all = table.group.items.length;
  const narrowed = table.rows.length < all ? `, of ${whole(all)} in all` : "";
  one("#count").textContent = `Showing ${table.shown} of ${counted(table.rows.length, "row")}${narrowed}`;
  one("#more").hidden = table.shown === table.rows.length;
  return lines[0];
}

function refreshRows() {
  const active = Object.entries(FILTERS).map(([id, test]) => [test, one(`#${id}`).value]).filter(([, value]) => value);
  table.rows = table.group.items.filter((row) => active.every(([test, value]) => test(row, value))).sort(compare);
  table.shown = 0;
  show(one("#rows tbody"));
  showMore();
}

function sortBy(column, heading) {
  table.descending = table.column === column && !table.descending;
  table.column = column;
  for (const each of heading.parentNode.children) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", table.descending ? "descending" : "ascending");
  refreshRows();
}

function filterRows(id, value) {
  for (const each of Object.keys(FILTERS)) one(`#${each}`).value = each === id ? value : "";
  refreshRows();
  one(`#${id}`).focus({ preventScroll: true });
  one("#rows-card").scrollIntoView();
}

function showTable(group) {
  Object.assign(table, { group, column: null });
  const choices = (keyOf, label) => countBy(group.items, keyOf).map(([key, count]) => [key, `${label(key)} (${count})`]);
  const filters = {
    outcome: choices((row) => row.outcome, (outcome) => OUTCOMES[outcome]),
    kind: choices((row) => row.kind, (kind) => report.kinds[kind].title),
    direction: group.since ? choices(directionOf, String) : [],
    tag: group.tags.map((tag) => [tag.name, `${tag.name} (${tag.rows})`]),
  };
  for (const [id, offered] of Object.entries(filters)) {
    offer(one(`#${id}`), [["", "any"], ...offered]);
    one(`#${id}`).parentNode.hidden = offered.length === 0;
  }
  show(one("#rows thead"), el("tr", {}, columns().map((column) =>
    el("th", { class: column.style ?? null, scope: "col" },
      el("button", { type: "button", click: (event) => sortBy(column, event.currentTarget.parentNode) }, spaced(column.name))))));
  refreshRows();
}
