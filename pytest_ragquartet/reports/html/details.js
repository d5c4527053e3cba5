// One row in full: its answer, its claims, what was retrieved, and how it moved.

const part = (heading, ...children) => el("section", {}, el("h3", {}, heading), children);
const tick = (isGood, words) => el("span", { class: `badge ${isGood ? "passed" : "failed"}` }, `${isGood ? "\u2713" : "\u2715"} ${words}`);
// These pass only claim by claim.
const BY_CLAIMS = ["faithfulness", "context_recall"];
const CLAIM_VERDICTS = ["supported", "unsupported", "contradicted"];
const fallsShort = (row, name) => isLow(row, name) || row.blocking.includes(name);

function scoreLine(row, name) {
  const [judged, threshold, before] = [own(row.judged, name), row.thresholds[name], own(row.before, name)];
  const isShort = fallsShort(row, name);
  const verdicts = isShort ? (BY_CLAIMS.includes(name) ? [] : ["pass"]) : ["fail"];
  const [excuse, knownBad] = [own(row.excuses, name), own(row.knownBad, name)];
  const notes = [
    ...(own(row.findings, name) ?? []),
    name === "answer_relevance" && row.reason && `Reason: ${row.reason}`,
    own(row.rules, name) && `The row asks: ${row.rules[name].map((text) => `"${text}"`).join(", ")}`,
    row.blocking.includes(name) && !isLow(row, name) && "It blocks, since it is worse than in the baseline.",
    excuse && `Excused: ${excuse}.`,
    knownBad && `Known bad: ${knownBad}`,
    judged?.overrule && `Overruled. The score was ${fixed(judged.score)}.`,
  ];
  return el("li", { class: isShort ? "verdict short" : "verdict", "data-metric": name },
    el("p", { class: "score" }, el("span", {}, spaced(name)), el("span", {}, scoreCell(row, name)),
      el("span", { class: "quiet" }, threshold > 0 && `needs ${own(row.low, name)?.[1] ?? asThreshold(threshold)}`,
        has(before) && Math.abs(row.scores[name] - before) >= 0.005 && delta(row.scores[name] - before))),
    judged && verdicts.length > 0 && disagreement(row, judged.id, spaced(name), verdicts),
    notes.map((line) => line && el("p", { class: "note lines", dir: "auto" }, line)));
}

const scoresPart = (heading, names, row) => names.length > 0 && part(heading, el("ul", { class: "ruled" }, names.map((name) => scoreLine(row, name))));

function answerPart(row) {
  const piece = ([text, verdict]) => (verdict ? [el("mark", {}, text), el("sup", { class: "bad", dir: "ltr" }, verdict)] : text);
  return part("Answer",
    el("p", { class: "lines answer", dir: "auto" }, row.answer[0][0] ? row.answer.map(piece) : "(empty)"),
    row.references.map((text) => el("p", { class: "lines" }, el("span", { class: "quiet" }, "Reference: "), el("bdi", {}, text))));
}

function overrulesPart(row) {
  return part("Overrules", el("ul", {}, row.overrules.map((each) => el("li", {},
    el("p", {}, el("span", { class: each.lapsed ? "badge error" : "badge" }, each.lapsed ? "lapsed" : "applied"),
      ` ${spaced(each.metric)}, ${each.verdict}: `, el("bdi", {}, each.why)),
    each.text && el("blockquote", { dir: "auto" }, each.text)))));
}

function claimLine(row, claim, isUnmarked) {
  const others = CLAIM_VERDICTS.filter((verdict) => verdict !== claim.verdict);
  return el("li", { class: "verdict claim" },
    el("p", {}, claim.minor ? el("span", { class: "badge" }, "harmless") : tick(claim.verdict === "supported", claim.verdict),
      " ", el("bdi", {}, claim.text)),
    claim.id && disagreement(row, claim.id, `"${claim.text}"`, claim.minor ? ["unsupported", "contradicted", "supported"] : others),
    claim.quote && el("blockquote", { dir: "auto" }, claim.quote,
      has(claim.context) && el("cite", { class: "quiet" }, row.contexts[claim.context][0])),
    el("p", { class: "note" },
      claim.overrule && `Overruled. The judge said: ${claim.judge_verdict}. `,
      claim.minor && "It has no support, and does not count. ",
      el("bdi", {}, claim.reason),
      isUnmarked && " It is not marked above, since its place is not clear.",
      " ", el("code", {}, claim.id)));
}

const claimsPart = (heading, claims, row, unmarked = []) =>
  claims.length > 0 && part(heading, el("ul", { class: "ruled" }, claims.map((claim, n) => claimLine(row, claim, unmarked.includes(n)))));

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

function editsPart(edits) {
  const text = (...children) => el("p", { class: "lines answer", dir: "auto" }, children);
  // A rewritten answer is easier to read whole.
  if (edits.every(([mark]) => mark)) {
    return el("div", { class: "pair rewritten" }, edits.map(([mark, words]) =>
      el("div", {}, el("small", { class: "quiet" }, mark === "-" ? "Before" : "Now"), text(words.trimStart()))));
  }
  return text(edits.map(([mark, words]) => (mark ? [words.match(/^\s*/)[0], el(mark === "-" ? "del" : "ins", {}, words.trimStart())] : words)));
}

const changePart = ({ change, direction, edits }) => part(`Since the baseline: ${direction}${change ? `, by ${change.stage}` : ""}`,
  change && el("ul", {}, change.evidence.map((line) => el("li", {}, el("bdi", {}, line)))),
  edits && editsPart(edits));

function factsLine(group, row) {
  const [seconds, words, tokens] = row.size;
  const facts = [`${group.set}:${row.line}`, row.tags.length && `tags: ${row.tags.join(", ")}`,
    has(seconds) && `${fixed(seconds)} s`, has(words) && counted(words, "context word"), has(tokens) && counted(tokens, "token")];
  return el("p", { class: "note" }, facts.filter(Boolean).join(" \u00b7 "));
}

function variantsLine(group, row) {
  const others = report.groups.filter((other) => other.set === group.set && other !== group)
    .map((other) => [other, other.items.find(({ id }) => id === row.id)]).filter(([, found]) => found);
  return others.length > 0 && el("p", { id: "other-variants", class: "note" }, "Other variants: ",
    others.map(([other, found]) => [link(keyOf(other), {}, other.variant ?? other.name), " ", badge(found.outcome), " "]));
}

function showRow(group, row) {
  const dialog = one("dialog");
  if (!row) {
    const wasOpen = dialog.open;
    dialog.close();
    // The browser gives the focus back, unless the row was opened by its address.
    if (wasOpen && !one("main").contains(document.activeElement)) one("#rows-card").focus({ preventScroll: true });
    return;
  }
  const focused = dialog.contains(document.activeElement) && document.activeElement.id;
  const position = table.rows.indexOf(row);
  const step = (id, label, other) => el("button", { id, type: "button", disabled: !other && "", click: () => go({ row: other.id }) }, label);
  const diagnosis = (kind, n) => el("p", {}, n > 0 && el("span", { class: "quiet" }, "Also "),
    el("b", {}, kindLabel(kind)), report.kinds[kind].advice && `: ${report.kinds[kind].advice}.`);
  const scored = metrics.filter((name) => has(row.scores[name]));
  const short = scored.filter((name) => fallsShort(row, name));
  show(dialog,
    el("div", { class: "top" },
      el("p", { id: "row-name" }, badge(row.outcome), " ", el("bdi", {}, row.id), has(group.variant) && el("b", {}, ` [${group.variant}]`)),
      el("p", { class: "buttons" },
        el("button", { id: "copy-link", type: "button", "aria-live": "polite", click: (event) => copy(location.href, event.target) }, "Copy link"),
        step("previous", "Previous", position > 0 && table.rows[position - 1]),
        step("next", "Next", position >= 0 && table.rows[position + 1]),
        el("button", { id: "close", type: "button", click: () => go({ row: "" }) }, "Close"))),
    el("article", {},
      row.history.map((turn) => el("p", { class: "quiet lines" }, `${turn.role}: ${turn.content}`)),
      el("div", {}, el("h2", { id: "row-title", class: "lines", dir: "auto" }, row.question), factsLine(group, row), variantsLine(group, row)),
      el("div", {}, [row.kind, ...row.also].map(diagnosis)),
      row.error && el("pre", {}, row.error),
      scoresPart("Scores that fall short", short, row),
      row.answer && answerPart(row),
      claimsPart("Claims", row.claims, row, row.unmarked),
      claimsPart("Claims of the reference", row.referenceClaims, row),
      row.overrules.length > 0 && overrulesPart(row),
      (row.change || row.edits) && changePart(row),
      row.searches && searchesPart(row),
      row.contexts && retrievalPart(row),
      scoresPart(short.length ? "Other scores" : "Scores", scored.filter((name) => !short.includes(name)), row)),
    reviewBar());
  showReviewBar();
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  ((focused && one(`#${focused}:enabled`)) || one("#close")).focus();
}
