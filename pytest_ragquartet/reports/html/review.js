// The verdicts that the reader disagrees with, and the `ragquartet overrule` commands for them.

const STORE = `ragquartet ${one("#content").dataset.run}`;
// By a verdict's id: its row, what it is about, and the reader's verdict and reason.
let choices = new Map();
let isStored = true;

// A browser may forbid storage. The choices then last until the page is closed.
function withStorage(action) {
  try {
    action();
  } catch {
    isStored = false;
  }
}

const loadChoices = () => withStorage(() => { choices = new Map(JSON.parse(localStorage.getItem(STORE))); });
loadChoices();
// Another tab has the same report open.
addEventListener("storage", ({ key }) => {
  if (key !== STORE) return;
  loadChoices();
  showReview();
});

function setChoice(id, choice) {
  if (choice) choices.set(id, choice);
  else choices.delete(id);
  withStorage(() => (choices.size ? localStorage.setItem(STORE, JSON.stringify([...choices])) : localStorage.removeItem(STORE)));
  showReview();
}

// On one line, with no character that a terminal would act on.
const reasonOf = ({ why }) => why.replace(/[\s\p{Cc}]+/gu, " ").trim();
// The command refuses "...", which stands for the reason in a failure.
const hasReason = (choice) => !["", "..."].includes(reasonOf(choice));
// Between single quotes, a POSIX shell reads nothing but the next single quote.
const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const isLocal = location.protocol === "file:";

// The command reads the verdicts from this page, so it settles the very answers that are shown here.
function pageFile() {
  if (!isLocal) return "rag.html";
  const path = decodeURIComponent(location.pathname.replace(/%(?![0-9a-f]{2})/gi, "%25"));
  return location.host ? `//${location.host}${path}` : path.replace(/^\/(?=[A-Za-z]:)/, "");
}

const commandOf = ([id, choice]) =>
  `ragquartet overrule ${id} ${choice.verdict} --why=${shellWord(reasonOf(choice))} --report=${shellWord(pageFile())}\n`;

function showReviewBar() {
  const bar = one("#review-bar");
  if (!bar) return;
  bar.hidden = choices.size === 0;
  bar.firstChild.textContent = `You disagree with ${counted(choices.size, "verdict")}.`;
}

function reviewBar() {
  const click = () => {
    go({ row: "" });
    jumpTo("#review");
  };
  return el("p", { id: "review-bar", class: "top" }, el("span"), el("button", { class: "main", type: "button", click }, "Show the commands"));
}

function showReview() {
  const commands = [...choices].filter(([, choice]) => hasReason(choice)).map(commandOf).join("");
  const line = ([id, choice]) => el("li", { class: "top" },
    el("p", {}, link(choice.place, {}, choice.place.row), " ", el("bdi", {}, choice.about), " should be ", el("b", {}, choice.verdict), ". ",
      !hasReason(choice) && el("span", { class: "bad" }, "It has no command until you give a reason.")),
    el("button", { type: "button", click: () => { setChoice(id, null); one(choices.size ? "#review" : "#theme").focus(); } }, "Take back"));
  show(one("#review"),
    el("h2", {}, `You disagree with ${counted(choices.size, "verdict")}`),
    el("ul", {}, [...choices].map(line)),
    commands && [
      el("ol", {},
        !isLocal && el("li", {}, el("a", { href: "", download: pageFile() }, "Save this page"), " as ", el("code", {}, pageFile()), " in the project's folder."),
        el("li", {}, "Check out the branch, and run these commands in the project's folder, in bash or zsh. They read this page's file, and need no key."),
        el("li", {}, "Run ", el("code", {}, "pytest --rag"), ", and commit ", el("code", {}, ".ragquartet/overrules.jsonl"), ".",
          report.groups.some((group) => group.compared) && [" If it asks you to update the baseline, add ", el("code", {}, "--rag-update-baseline"), "."])),
      el("pre", { id: "commands" }, commands),
      el("button", { id: "copy", class: "main", type: "button", "aria-live": "polite", click: (event) => copy(commands, event.target) }, "Copy the commands"),
    ],
    !isStored && el("p", { class: "bad" }, "This browser does not store your choices. Copy them before you close or reload the page."),
  ).hidden = choices.size === 0;
  showReviewBar();
}

// A button, and the form that it opens. `verdicts` are those that the reader may give.
function disagreement(row, id, about, verdicts) {
  const form = el("div", { class: "disagreement" });
  const edit = (changes) => setChoice(id, { ...choices.get(id), ...changes });
  const button = el("button", { class: "disagree", type: "button", click: () => {
    setChoice(id, !choices.has(id) && { place: { ...keyOf(table.group), row: row.id }, about, verdict: verdicts[0], why: "" });
    draw();
    form.querySelector("input")?.focus();
  } });
  function draw() {
    const choice = choices.get(id);
    button.textContent = choice ? "Take back" : "Disagree";
    button.setAttribute("aria-label", `${button.textContent}: ${about}`);
    show(form, choice && [
      el("label", {}, "It should be", el("select", { input: (event) => edit({ verdict: event.target.value }) },
        verdicts.map((verdict) => el("option", { selected: verdict === choice.verdict && "" }, verdict)))),
      el("label", { class: "wide" }, "because",
        el("input", { value: choice.why, dir: "auto", placeholder: "your reason", input: (event) => edit({ why: event.target.value }) })),
    ]).hidden = !choice;
  }
  draw();
  return [button, form];
}
