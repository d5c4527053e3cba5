// Builds elements. Strings only ever become text nodes, so users' text cannot become markup.
"use strict";

const report = JSON.parse(document.getElementById("content").textContent);
const metrics = Object.keys(report.metrics);
const one = (selector) => document.querySelector(selector);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== null && value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child);
  }
  return node;
}

const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function show(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

function offer(select, choices) {
  show(select, choices.map(([value, label]) => el("option", { value }, label)));
}

const has = (value) => value !== null && value !== undefined;
const isLow = (row, name) => Object.hasOwn(row.low, name);
const fixed = (value, places = 2) => (has(value) ? value.toFixed(places) : "\u2013");
const spaced = (name) => name.replaceAll("_", " ");
const whole = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

// The arrow says what the colour says.
function delta(change, places = 2) {
  const size = Math.abs(change).toFixed(places);
  if (Number(size) === 0) return el("span", { class: "quiet" }, "no change");
  return el("span", { class: change < 0 ? "bad" : "good" }, change < 0 ? `\u25bc \u2212${size}` : `\u25b2 +${size}`);
}

const OUTCOMES = {
  error: "\u26a0\ufe0e error",
  failed: "\u2715 failed",
  xfailed: "\u25cb excused",
  passed: "\u2713 passed",
  skipped: "\u2013 skipped",
};
const badge = (outcome) => el("span", { class: `badge ${outcome}` }, OUTCOMES[outcome]);

// Each diagnosis has a shape as well as a colour. Corners are for a radius of 1.
const polygon = (corners, turn = 0, inner = 1) =>
  Array.from({ length: corners }, (_, n) => {
    const angle = 2 * Math.PI * (n / corners + turn);
    const radius = n % 2 ? inner : 1;
    return [radius * Math.sin(angle), -radius * Math.cos(angle)];
  });
const SHAPES = {
  retrieval_miss: [polygon(4, 1 / 8), 1.2],
  no_search: [polygon(6), 1.2],
  hallucination: [polygon(3), 1.4],
  evasive: [polygon(4), 1.3],
  unanswered: [polygon(3, 1 / 2), 1.4],
  should_refuse: [polygon(10, 0, 0.45), 1.5],
  noisy_context: [polygon(8, 0, 0.35), 1.55],
  error: [polygon(8, 1 / 8, 0.35), 1.55],
  healthy: [polygon(10), 0.85],
  other: [polygon(5), 1.2],
};
const styleOf = (kind) => (Object.hasOwn(SHAPES, kind) ? kind : "other");

function outline(kind, x, y, radius) {
  const [corners, scale] = SHAPES[styleOf(kind)];
  const at = ([dx, dy]) => `${(x + dx * scale * radius).toFixed(1)} ${(y + dy * scale * radius).toFixed(1)}`;
  return `M${corners.map(at).join("L")}Z`;
}

const icon = (kind) =>
  svg("svg", { class: "icon", viewBox: "0 0 14 14", "aria-hidden": "true" },
    svg("path", { class: `mark ${styleOf(kind)}`, d: outline(kind, 7, 7.5, 4.6) }));

const kindLabel = (kind) => el("span", { class: "kind" }, icon(kind), report.kinds[kind].title);

function countBy(items, keyOf) {
  const counts = new Map();
  for (const item of items) counts.set(keyOf(item), (counts.get(keyOf(item)) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}
