// All that the reader has chosen is in the address, so links, reloads and Back show the same page.

const STATE = ["set", "variant", "row", "search", "outcome", "diagnosis", "change", "tag", "sort", "across", "up"];
const state = {};

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const name of STATE) state[name] = given.get(name) ?? "";
}

const keyOf = (group) => ({ set: group.set, variant: group.variant ?? "" });
const namedGroup = () => report.groups.find((group) => group.set === state.set && keyOf(group).variant === state.variant);
// With none named, it is the first that blocks the merge.
const shownGroup = () => namedGroup() ?? report.groups.find((group) => group.blocking) ?? report.groups[0];

function addressWith(changes) {
  const next = { ...state, ...(report.groups.length > 1 ? keyOf(shownGroup()) : { set: "", variant: "" }), ...changes };
  return `#${new URLSearchParams(Object.entries(next).filter(([, value]) => value))}`;
}

function go(changes, { replace = false } = {}) {
  const address = addressWith(changes);
  if (address !== (location.hash || "#")) history[replace ? "replaceState" : "pushState"](null, "", address);
  showPage();
}

// A click with a key held is left to the browser, which opens a new tab.
const link = (changes, attributes, ...children) => el("a", {
  href: addressWith(changes),
  click: (event) => {
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  },
  ...attributes,
}, children);

// An address may name a choice that this report lacks.
function choose(select, ...values) {
  const offered = [...select.options].map((option) => option.value);
  select.value = values.find((value) => offered.includes(value)) ?? offered[0];
}
