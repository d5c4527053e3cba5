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
const own = (object, name) => (object && Object.hasOwn(object, name) ? object[name] : undefined);
const isLow = (row, name) => Object.hasOwn(row.low, name);
const fixed = (value, places = 2) => (has(value) ? value.toFixed(places) : "\u2013");
const asThreshold = (value) => (Number(fixed(value)) === value ? fixed(value) : String(value));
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

function jumpTo(selector) {
  one(selector).focus({ preventScroll: true });
  one(selector).scrollIntoView();
}

// A long list shows its first items, and the rest on request.
function folded(items, most) {
  if (items.length <= most + 1) return el("ul", {}, items);
  return [el("ul", {}, items.slice(0, most)),
    el("details", { class: "rest" }, el("summary", {}, `${whole(items.length - most)} more`), el("ul", {}, items.slice(most)))];
}

// A table that is too wide becomes a list, in which each cell has its heading.
function fitTable(table) {
  table.classList.remove("stacked");
  table.classList.toggle("stacked", table.offsetWidth > table.parentNode.clientWidth);
}

// The clipboard's API is missing on a page that was served without HTTPS.
async function copy(text, button) {
  const label = (button.dataset.label ??= button.textContent);
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    const field = el("textarea", {}, text);
    button.after(field);
    field.select();
    isCopied = document.execCommand("copy");
    field.remove();
    button.focus();
  }
  button.textContent = isCopied ? "Copied" : "The browser refused";
  setTimeout(() => { button.textContent = label; }, 2000);
}

function countBy(items, keyOf) {
  const counts = new Map();
  for (const item of items) counts.set(keyOf(item), (counts.get(keyOf(item)) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}
