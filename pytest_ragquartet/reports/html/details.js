// One row in full: its answer, its claims, what was retrieved, and how it moved.

const part = (heading, ...children) => el("section", {}, el("h3", {}, heading), children);
const tick = (isGood, words) => el("span", { class: `badge ${isGood ? "passed" : "failed"}` }, `${isGood ? "\u2713" : "\u2715"} ${words}`);

function scoresPart(row) {
  return el("dl", { class: "scores" }, metrics.map((name) => el("div", {},
    el("dt", { class: "quiet" }, spaced(name)),
    el("dd", {}, scoreCell(row, name),
      isLow(row, name) && el("span", { class: "quiet" }, ` < ${row.low[name][1]}`),
      has(row.before?.[name]) && has(row.scores[name]) && el("small", {}, delta(row.scores[name] - row.before[name]))))));
}

function answerPart(row) {
  const piece = ([text, verdict]) => (verdict ? [el("mark", {}, text), el("sup", { class: "bad", dir: "ltr" }, verdict)] : text);
  return part("Answer",
    el("p", { class: "lines answer", dir: "auto" }, row.answer ? row.answer.map(piece) : "(empty)"),
    row.reason && el("p", { class: "quiet" }, `The judge: ${row.reason}`),
    row.reference && el("p", { class: "quiet lines" }, `Reference: ${row.reference}`));
}

function overrulesPart(row) {
  return part("Overrules", el("ul", {}, row.overrules.map((each) => el("li", {},
    el("p", {}, el("span", { class: each.lapsed ? "badge error" : "badge" }, each.lapsed ? "lapsed" : "applied"),
      ` ${spaced(each.metric)}, ${each.verdict}: `, el("bdi", {}, each.why)),
    each.text && el("blockquote", { dir: "auto" }, each.text)))));
}

function claimsPart(heading, claims, row) {
  const verdict = (claim) => (claim.minor ? el("span", { class: "badge" }, "harmless") : tick(claim.verdict === "supported", claim.verdict));
  return part(heading, el("ul", {}, claims.map((claim) => el("li", {},
    el("p", {}, verdict(claim), " ", el("bdi", {}, claim.text), " ", el("code", { class: "quiet" }, claim.id)),
    claim.overrule && el("p", { class: "quiet" }, `Overruled. The judge said: ${claim.judge_verdict}.`),
    claim.quote && el("blockquote", { dir: "auto" }, claim.quote,
      has(claim.context) && el("cite", { class: "quiet" }, row.contexts[claim.context][0])),
    claim.reason && el("p", { class: "quiet" }, claim.reason)))));
}

function searchesPart({ searches }) {
  return part("Searches", searches.length
    ? el("ul", {}, searches.map((line) => el("li", { class: "lines" }, line)))
    : el("p", {}, "None: the agent called no tool."));
}

function retrievalPart(row) {
  const wanted = row.wanted.map((label) => {
    const found = !row.missing.includes(label);
    return el("li", {}, tick(found, found ? "found" : "missing"), " ", el("bdi", {}, label));
  });
  const retrieved = row.contexts.map(([name, text], index) => el("li", {}, el("details", {},
    el("summary", {}, `${index + 1}. `, el("bdi", {}, name), " ", row.relevant?.includes(index) && tick(true, "relevant"),
      el("span", { class: "quiet preview", dir: "auto" }, report.texts[text].slice(0, 200))),
    el("p", { class: "lines", dir: "auto" }, report.texts[text]))));
  return el("div", { class: "pair" },
    row.relevant && wanted.length > 0 && part("Wanted", el("ul", {}, wanted)),
    part("Retrieved", retrieved.length ? el("ul", {}, retrieved) : el("p", {}, "Nothing.")));
}

function changePart({ change }) {
  const edit = ([mark, words]) => [mark ? el(mark === "-" ? "del" : "ins", {}, words) : words, " "];
  return part(`Since the baseline: ${change.direction}, by ${change.stage}`,
    el("ul", {}, change.evidence.map((line) => el("li", {}, line))),
    change.edits && el("p", { class: "answer", dir: "auto" }, change.edits.map(edit)));
}

function openRow(row, focused = "close") {
  const dialog = one("dialog");
  const position = table.rows.indexOf(row);
  const step = (id, label, other) =>
    el("button", { id, type: "button", disabled: !other && "", click: () => openRow(other, id) }, label);
  const advice = report.kinds[row.kind].advice;
  show(dialog, el("div", {},
    el("div", { class: "top" },
      el("p", {}, badge(row.outcome), " ", el("span", { class: "quiet" }, `${row.id}, ${table.group.set}:${row.line}`)),
      el("p", { class: "buttons" },
        step("previous", "Previous", position > 0 && table.rows[position - 1]),
        step("next", "Next", position >= 0 && table.rows[position + 1]),
        el("button", { id: "close", type: "button", click: () => dialog.close() }, "Close"))),
    row.history.map((turn) => el("p", { class: "quiet lines" }, `${turn.role}: ${turn.content}`)),
    el("h2", { id: "row-title", class: "lines", dir: "auto" }, row.question),
    el("p", {}, kindLabel(row.kind), advice && `: ${advice}.`),
    Object.entries(row.knownBad).map(([name, why]) => el("p", { class: "quiet" }, `Known bad ${spaced(name)}: ${why}`)),
    row.error && el("pre", {}, row.error),
    scoresPart(row),
    Object.entries(row.findings).flatMap(([name, lines]) =>
      lines.map((line) => el("p", { class: "lines" }, el("strong", {}, `${spaced(name)}: `), el("bdi", {}, line)))),
    has(row.answer) && answerPart(row),
    row.claims.length > 0 && claimsPart("Claims", row.claims, row),
    row.referenceClaims.length > 0 && claimsPart("Claims of the reference", row.referenceClaims, row),
    row.overrules.length > 0 && overrulesPart(row),
    row.searches && searchesPart(row),
    row.contexts && retrievalPart(row),
    row.change && changePart(row)));
  if (!dialog.open) dialog.showModal();
  (one(`#${focused}:enabled`) ?? one("#close")).focus();
}
