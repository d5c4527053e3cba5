// The reasons for the verdict, the means, and the tables of variants and tags.

const MOST_LINES = 5;
const MOST_SLICES = 6;

// There may be thousands of lines, so they are drawn only when it is opened.
function note(id, [summary, ...lines]) {
  const list = el("ul");
  return el("details", { id, toggle: () => show(list, lines.map((line) => el("li", {}, el("bdi", {}, line)))) },
    el("summary", {}, summary.replaceAll("`", "")), list);
}

function showGivenUp({ headline, sections }) {
  show(one("#given-up"), el("h2", {}, headline), sections.map(([title, lines]) => el("div", {},
    el("h3", {}, title), folded(lines.map((line) => el("li", { class: "lines", dir: "auto" }, line)), 3)))).hidden = false;
  one("#given-up").classList.toggle("some", sections.length > 0);
}

function causeLine([kind, count], _, [[, most]]) {
  const group = report.groups.find(({ items }) => items.some((row) => row.kind === kind && row.outcome === "failed"));
  const click = () => filterRows({ ...(group && report.groups.length > 1 && keyOf(group)), diagnosis: kind });
  return el("li", { class: "cause" }, el("b", {}, whole(count).padStart(whole(most).length, "\u2007")),
    el("p", {}, el("button", { class: "link", type: "button", click }, kindLabel(kind)), " ", el("span", { class: "quiet" }, report.kinds[kind].advice)));
}

function showTop() {
  show(one("#stamp"),
    report.time && el("time", { datetime: report.time }, `${new Date(report.time).toISOString().slice(0, 16).replace("T", " ")} UTC`),
    report.commit && [", commit ", el("code", { title: report.commit }, report.commit.slice(0, 7))]);
  if (report.givenUp) showGivenUp(report.givenUp);
  const line = (outcome, ...words) => el("li", {}, badge(outcome), el("p", { class: "lines" }, words));
  const check = (each) => line(each.outcome, each.message,
    report.groups.length > 1 && el("span", { class: "quiet" }, ` ${each.set}: ${each.name}`));
  const blocks = (each) => each.outcome === "failed" || each.outcome === "error";
  const others = report.checks.filter((each) => !blocks(each));
  show(one("#reasons"),
    folded(report.causes.map(causeLine), MOST_LINES),
    el("ul", {}, report.checks.filter(blocks).map(check)),
    folded(report.errors.map((each) => line("error", each)), MOST_LINES),
    folded(report.otherFailures.map((each) => line("failed", each)), MOST_LINES),
    report.recordCommand && el("p", {}, "To record what the cache lacks: ", el("code", {}, report.recordCommand)),
    report.partial && report.state === "blocked" && el("p", {}, "This is a partial run: some rows did not run."),
    el("div", { class: "notes" },
      report.overrules && note("overrules", report.overrules),
      report.harmless && note("harmless", report.harmless),
      others.length > 0 && el("details", {},
        el("summary", {}, counted(others.length, "other suite check")), el("ul", {}, others.map(check)))),
    report.groups.length > 1 && el("p", { class: "quiet" }, `This is of all ${report.groups.length} sets and variants. Below is one at a time.`));
  show(one("footer"), report.usage.map((each) => el("p", {}, each)));
}

function intervalBar({ mean, interval, change }) {
  const x = (score) => `${2 + 96 * score}%`;
  return svg("svg", { class: "interval", "aria-hidden": "true" },
    svg("line", { class: "track", x1: x(0), x2: x(1), y1: 7, y2: 7 }),
    has(mean) && [
      svg("line", { class: "span", x1: x(interval[0]), x2: x(interval[1]), y1: 7, y2: 7 }),
      has(change) && svg("circle", { class: "was", cx: x(Math.min(1, Math.max(0, mean - change))), cy: 7, r: 4 }),
      svg("circle", { class: "now", cx: x(mean), cy: 7, r: 4 }),
    ]);
}

function meanCard(group, name) {
  const found = group.figures[name];
  const range = (pair) => pair.map((end) => fixed(end, found.scored > 999 ? 3 : 2).replace("-", "\u2212")).join(" to ");
  return el("div", { class: "card mean" },
    el("p", {}, el("small", { class: "quiet" }, report.metrics[name]), el("b", {}, spaced(name))),
    el("p", { class: "figure" }, el("strong", {}, fixed(found.mean, 3)), has(found.change) && delta(found.change, 3)),
    intervalBar(found),
    el("p", { class: "quiet" }, found.interval ? `${range(found.interval)}, on ${counted(found.scored, "row")}` : "Scored on no row"),
    found.change_interval && el("p", { class: "quiet" }, `Change: ${range(found.change_interval)}`));
}

// Of many slices, those with the most blocking rows are shown at first.
function sliceTable(card, heading, slices, chosen, isWhole = slices.length <= MOST_SLICES + 2) {
  card.hidden = slices.length === 0;
  const shown = slices.length <= MOST_SLICES + 2 ? slices
    : slices.toSorted((a, b) => b.blocking - a.blocking || b.rows - a.rows).slice(0, isWhole ? undefined : MOST_SLICES);
  const cell = (name, style, ...content) => el("td", { class: `number ${style}`, "data-label": spaced(name) }, content);
  const meanCell = (name, { mean, change }) => cell(name, has(mean) ? "" : "none",
    fixed(mean, 3), has(change) && Math.abs(change) >= 0.0005 && el("small", {}, delta(change, 3)));
  const showAll = () => {
    sliceTable(card, heading, slices, chosen, true);
    card.querySelectorAll("tbody button")[MOST_SLICES].focus();
  };
  show(card.querySelector("div"), el("table", {},
    el("thead", {}, el("tr", {}, el("th", {}, heading),
      ["rows", "blocking", ...metrics].map((name) => el("th", { class: "number" }, spaced(name))))),
    el("tbody", {}, shown.map((slice) => el("tr", {},
      el("th", { scope: "row" }, el("button", { class: "link", type: "button", click: () => chosen(slice) }, slice.name)),
      cell("rows", "", whole(slice.rows)),
      cell("blocking", slice.blocking ? "bad" : "quiet", whole(slice.blocking)),
      metrics.map((name) => meanCell(name, slice.figures[name])))))),
  !isWhole && el("button", { class: "all", type: "button", click: showAll }, `Show all ${whole(slices.length)}`));
  fitTable(card.querySelector("table"));
}

function showMeans(group) {
  const unscored = group.items.filter((row) => row.direction === "not scored").length;
  const since = [group.since, unscored && `${whole(unscored)} not scored`].filter(Boolean).join(", ");
  show(one("#tally"), el("b", {}, group.name), ` ${group.tally.replace("xfailed", "excused")}.`,
    group.compared && el("span", { class: "since" }, `Since the baseline: ${since}.`));
  const removed = [`Removed from the golden set: ${counted(group.removed.length, "row")}`, group.removed.join(", ")];
  show(one("#removed"), group.removed.length > MOST_LINES
    ? el("details", {}, el("summary", {}, removed[0]), el("p", {}, removed[1]))
    : group.removed.length > 0 && el("p", {}, `Removed from the golden set: ${removed[1]}.`));
  show(one("#means"), metrics.map((name) => meanCard(group, name)));
  show(one("#key"), "Each range is a 95% interval.", group.compared && " The ring on a bar is the baseline.");
  show(one("#time-and-size"), el("b", {}, "Time and size"), group.timeAndSize.map((line) => el("span", { class: "since" }, line)))
    .hidden = group.timeAndSize.length === 0;
  one("#to-tags").hidden = group.tags.length === 0;
  sliceTable(one("#tags"), "tag", group.tags, ({ name }) => filterRows({ tag: name }));
}
