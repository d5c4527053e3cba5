// Wires the controls, and draws the parts of the page whose state has changed.

const drawn = new Map();

function showPage() {
  readAddress();
  const group = shownGroup();
  const index = report.groups.indexOf(group);
  const row = group.items.find((each) => each.id === state.row);
  const draw = (part, ...inputs) => {
    const key = JSON.stringify([index, inputs]);
    if (drawn.get(part) !== key) part(group, row);
    drawn.set(part, key);
  };
  one("#group").value = index;
  draw(showMeans);
  draw(showDistributions);
  draw(showMap, state.across, state.up, one("#map").clientWidth);
  draw(showTable, state.sort, Object.keys(FILTERS).map((name) => state[name]));
  draw(showRow, state.row);
  const lost = state.set && !namedGroup() ? `set or variant "${`${state.set} ${state.variant}`.trim()}"` : state.row && !row && `row "${state.row}"`;
  show(one("#lost"), lost && `This report has no ${lost}.`).hidden = !lost;
}

function wireControls() {
  const on = (selector, event, listener) => one(selector).addEventListener(event, listener);
  on("#group", "change", (event) => go({ ...keyOf(report.groups[event.target.value]), row: "" }));
  for (const name of ["across", "up", ...Object.keys(FILTERS)]) {
    // One step of Back undoes a whole search, and not one letter.
    on(`#${name}`, "input", ({ target }) => go({ [name]: target.value }, { replace: name === "search" && Boolean(state.search && target.value) }));
  }
  on("#to-rows", "click", () => jumpTo("#rows-card"));
  on("#to-tags", "click", () => jumpTo("#tags"));
  on("#clear", "click", () => filterRows({}));
  on("#more", "click", () => showMore().querySelector("a").focus());
  on("dialog", "pointerdown", (event) => event.target === one("dialog") && event.offsetX < 0 && go({ row: "" }));
  on("dialog", "cancel", (event) => {
    event.preventDefault();
    go({ row: "" });
  });
  addEventListener("popstate", showPage);
  addEventListener("resize", () => {
    showPage();
    document.querySelectorAll("table").forEach(fitTable);
  });
}

one("#theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
});

showTop();
if (report.groups.length) {
  const several = report.groups.length > 1;
  one("main").hidden = false;
  offer(one("#group"), report.groups.map((group, index) => [index, group.name]));
  one("#group-choice").hidden = !several;
  sliceTable(one("#variants"), "set and variant", several ? report.groups : [], (group) => {
    go(keyOf(group));
    one("#group").focus();
  });
  offerAxes();
  wireControls();
  showPage();
  showReview();
}
