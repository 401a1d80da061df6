const PANEL_ROWS = [
  ["units", "states", "counted", "sampled", "compiled"],
  ["L1", "L2", "DRAM"],
  ["occupancy", "launch"],
];

// Every view of one kernel follows this. With a rule, they go to that finding.
function chooseKernel(subject, rule) {
  document.dispatchEvent(new CustomEvent("kernelchange", { detail: { subject, rule } }));
}

function followKernel(follow) {
  document.addEventListener("kernelchange", ({ detail }) => follow(detail.subject, detail.rule));
}

const followFinding = (subject, rule) => (event) => {
  event.preventDefault();
  chooseKernel(subject, rule);
};

function findingList(kernel, isLinked) {
  const item = ({ rule, gain, gains, change, place, source, evidence, advice }) => {
    const line = [element("b", {}, place), source];
    const link = { href: "#hotspots", onclick: followFinding(kernel.subject, rule) };
    return element(
      "li",
      {},
      element(
        "div",
        {},
        element("b", { class: gains ? "gain" : null }, gain),
        element("span", { class: "muted" }, rule),
        change && element("span", { class: "pill", "data-word": change }, change),
      ),
      element(
        "div",
        {},
        element("p", {}, evidence),
        element("p", { class: "muted" }, advice),
        place && element("code", {}, isLinked ? element("a", link, line) : line),
      ),
    );
  };
  return element(
    "div",
    { class: "flaws" },
    element("ol", {}, kernel.findings.map(item)),
    !kernel.findings.length &&
      element("p", { class: "note" }, "No flaw shows in what was measured."),
    ...kernel.notes.map((note) => element("p", { class: "note" }, note)),
  );
}

function panel(kernel, group) {
  if (!kernel.panels[group]) return "";
  const { title, rows } = kernel.panels[group];
  const row = ([name, figure, width, isLimit]) => {
    const colour = group === "states" ? stallColour(name) : "var(--muted)";
    const bar = element("i", { style: `width:${width}%;background:${colour}` });
    const limit = isLimit && element("span", { class: "pill warning" }, "the limit");
    return element(
      "div",
      {},
      element("dt", {}, name, limit),
      element("dd", {}, figure, width !== null && element("span", {}, bar)),
    );
  };
  const content = [element("h4", {}, title), element("dl", {}, rows.map(row))];
  return element("div", { class: "panel", "data-group": group }, content);
}

function chooser(label, titles, choose) {
  return titles.length > 1 ? menu(label, titles, 0, choose) : element("h3", {}, titles[0]);
}

function setChooser(node, at) {
  const select = node.querySelector("select");
  if (select) select.selectedIndex = at;
}

function explanationWidget({ kernels, omitted }) {
  const [place, facts] = [element("div", {}), element("span", { class: "muted" })];
  const titles = kernels.map(({ title }) => title);
  const choice = chooser("Explain", titles, (at) => chooseKernel(kernels[at].subject));
  const controls = element("div", { class: "controls" }, choice, facts);

  function show(at) {
    const kernel = kernels[at];
    const panels = PANEL_ROWS.map((groups) => groups.map((group) => panel(kernel, group)));
    setChooser(choice, at);
    facts.textContent = kernel.facts;
    place.replaceChildren(
      findingList(kernel, true),
      ...panels.map((row) => element("div", { class: "panels" }, row)),
    );
  }

  followKernel((subject, rule) => {
    const at = kernels.findIndex((kernel) => kernel.subject === subject);
    if (at < 0) return;
    show(at);
    if (rule) controls.scrollIntoView(); // the hotspots come later, and go on to its line
  });
  show(0);
  return element("div", { class: "card" }, controls, place, omission(omitted, "kernels"));
}

function pairsWidget({ pairs }) {
  const place = element("div", {});
  const titles = pairs.map(({ title }) => title);
  const choice = chooser("Kernel", titles, show);
  const controls = element("div", { class: "controls" }, choice);

  function show(at) {
    const sides = Object.entries({ Old: pairs[at].old, New: pairs[at].new });
    const both = (draw) => element("div", { class: "pair" }, sides.map(draw));
    const heading = ([side, { title, facts }]) =>
      element("div", { class: "frame-facts" }, element("b", {}, `${side}: ${title}`), facts);
    const groups = PANEL_ROWS.flat().filter((group) => sides.some(([, one]) => one.panels[group]));
    setChooser(choice, at);
    place.replaceChildren(
      pairs[at].note && element("p", { class: "note" }, pairs[at].note),
      both(heading),
      both(([, kernel]) => findingList(kernel, false)),
      ...groups.map((group) => both(([, kernel]) => panel(kernel, group) || element("div", {}))),
    );
  }

  followKernel((at) => {
    show(at);
    controls.scrollIntoView();
  });
  show(0);
  return element("div", { class: "card" }, controls, place);
}
