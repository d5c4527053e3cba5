// Wires the controls, and shows the first set or variant that blocks the merge.

function showGroup(index) {
  const group = report.groups[index];
  one("#group").value = index;
  showMeans(group);
  showMap(group);
  showDistributions(group);
  showTable(group);
}

one("#theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
});
one("#group").addEventListener("change", (event) => showGroup(Number(event.target.value)));
for (const id of ["across", "up"]) one(`#${id}`).addEventListener("change", () => showMap(table.group));
for (const id of Object.keys(FILTERS)) one(`#${id}`).addEventListener("input", refreshRows);
one("#more").addEventListener("click", () => showMore().querySelector("button").focus());
one("dialog").addEventListener("click", (event) => event.target === one("dialog") && one("dialog").close());

showReasons();
if (report.groups.length) {
  const several = report.groups.length > 1;
  offer(one("#group"), report.groups.map((group, index) => [index, group.name]));
  one("#group-choice").hidden = !several;
  sliceTable(one("#variants"), "set and variant", several ? report.groups : [], (index) => {
    showGroup(index);
    one("#group").focus();
  });
  offerAxes();
  showGroup(Math.max(0, report.groups.findIndex((group) => group.blocking)));
  one("main").hidden = false;
}
