// The reasons for the verdict, the means, and the tables of variants and tags.

function showReasons() {
  const causes = report.causes.map(([kind, count]) =>
    el("li", {}, el("b", {}, whole(count)), kindLabel(kind), el("span", { class: "quiet" }, report.kinds[kind].advice)));
  const some = (lines, outcome) => [
    lines.slice(0, 5).map((line) => el("li", {}, badge(outcome), el("bdi", { class: "lines" }, line))),
    lines.length > 5 && el("li", { class: "quiet" }, `and ${whole(lines.length - 5)} more`),
  ];
  const check = (each) => el("li", {}, badge(each.outcome), el("span", { class: "lines" }, each.message),
    report.groups.length > 1 && el("span", { class: "quiet" }, `${each.set}: ${each.name}`));
  const blocks = (each) => each.outcome === "failed" || each.outcome === "error";
  const others = report.checks.filter((each) => !blocks(each));
  show(one("#reasons"),
    el("ul", {}, causes, report.checks.filter(blocks).map(check), some(report.errors, "error"), some(report.otherFailures, "failed")),
    report.groups.length > 1 && el("p", { class: "quiet" }, `This is of all ${report.groups.length} sets and variants. Below is one at a time.`),
    report.overrules && el("details", { id: "overrules" },
      el("summary", {}, report.overrules[0]), el("ul", {}, report.overrules.slice(1).map((line) => el("li", {}, el("bdi", {}, line))))),
    report.harmless && el("p", { class: "quiet" }, report.harmless.replaceAll("`", "")),
    report.recordCommand && el("p", {}, "To record what the cache lacks: ", el("code", {}, report.recordCommand)),
    report.partial && report.state === "blocked" && el("p", {}, "This is a partial run: some rows did not run."),
    others.length > 0 && el("details", {},
      el("summary", {}, counted(others.length, "other suite check")), el("ul", {}, others.map(check))));
  show(one("footer"), report.usage.map((line) => el("p", {}, line)));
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
  const range = (pair, places) => pair.map((end) => fixed(end, places).replace("-", "\u2212")).join(" to ");
  return el("div", { class: "card mean" },
    el("p", { class: "top" }, el("b", {}, spaced(name)), el("span", { class: "quiet" }, report.metrics[name])),
    el("p", { class: "figure" }, el("strong", {}, fixed(found.mean, 3)), has(found.change) && delta(found.change, 3)),
    intervalBar(found),
    el("p", { class: "quiet" }, found.interval ? `95%: ${range(found.interval, found.scored > 999 ? 3 : 2)}, on ${counted(found.scored, "row")}` : "Scored on no row"),
    found.change_interval && el("p", { class: "quiet" }, `Since \u25cb baseline: ${range(found.change_interval, 3)}`));
}

function sliceTable(card, heading, slices, choose) {
  card.hidden = slices.length === 0;
  const cell = ({ mean, change }) => el("td", { class: "number" },
    fixed(mean, 3), has(change) && Math.abs(change) >= 0.0005 && el("small", {}, delta(change, 3)));
  show(card.querySelector("div"), el("table", {},
    el("thead", {}, el("tr", {}, el("th", {}, heading),
      ["rows", "blocking", ...metrics].map((name) => el("th", { class: "number" }, spaced(name))))),
    el("tbody", {}, slices.map((slice, index) => el("tr", {},
      el("th", { scope: "row" }, el("button", { class: "link", type: "button", click: () => choose(index) }, slice.name)),
      el("td", { class: "number" }, whole(slice.rows)),
      el("td", { class: slice.blocking ? "number bad" : "number quiet" }, whole(slice.blocking)),
      metrics.map((name) => cell(slice.figures[name])))))));
}

function showMeans(group) {
  show(one("#tally"), el("b", {}, group.name), ` ${group.tally.replace("xfailed", "excused")}.`,
    group.since && el("span", { class: "since" }, `Since the baseline: ${group.since}.`));
  show(one("#means"), metrics.map((name) => meanCard(group, name)));
  show(one("#time-and-size"), group.timeAndSize.map((line) => el("span", { class: "since" }, `${line}.`)));
  sliceTable(one("#tags"), "tag", group.tags, (index) => filterRows("tag", group.tags[index].name));
}
