// A node's children become elements only when it is opened, so a tree of any size loads at once.
// Text goes in through textContent alone, never as markup.
const byId = (id) => document.getElementById(id);
const tree = JSON.parse(byId("nodes").textContent);
const PAGE = 100; // branches added at a time
const FIRST_VIEW = 30; // lines open when the page loads
const MAX_INDENT = 12; // levels; deeper ones would leave no room for the text
const MAX_OPENED = 1000; // nodes opened by one click
const MAX_FOUND = 10; // splits listed for a search

const text = (field, node) => tree.texts[tree[field][node]];
const firstChild = (node) => tree.childStarts[node];
// The nodes past the tree's own are segments that join branches.
const isInTree = (node) => node < tree.childStarts.length - 1;
const childCount = (node) => (isInTree(node) ? firstChild(node + 1) - firstChild(node) : 0);
const items = new Map(); // the outline's element for each node that has one
let selected = 0;

function pathTo(node) {
  const path = [];
  for (; node >= 0; node = tree.parent[node]) path.push(node);
  return path.reverse();
}

function add(parent, tag, className = "", content = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.className = className;
  element.textContent = content;
  return element;
}

function addLine(parent, node, words, action) {
  const line = add(parent, "button", "line");
  add(line, "span", "", words);
  add(line, "small", "figure", text("rows", node));
  add(line, "span", "figure", text("rate", node));
  const bar = add(line, "span", tree.height[node] > tree.height[0] ? "bar high" : "bar");
  add(bar, "i").style.width = `${tree.height[node]}%`;
  line.onclick = () => action(node);
  return line;
}

/** Calls `addOne` for each child of `node`, a page at a time. */
function addBranches(list, node, addOne, first = firstChild(node)) {
  const end = firstChild(node) + childCount(node);
  const stop = Math.min(first + PAGE, end);
  for (let child = first; child < stop; child++) addOne(child);
  if (stop === end) return;
  const more = add(list, "button", "action more", `Show more (${end - stop} branches left)`);
  more.onclick = () => {
    more.remove();
    addBranches(list, node, addOne, stop);
  };
}

// The outline of the whole tree.

function addItem(list, node, depth) {
  const item = add(list, "li");
  const row = add(item, "div", "row");
  const toggle = childCount(node) ? add(row, "button", "toggle") : add(row, "span");
  const line = addLine(row, node, text("brief", node), showCase);
  items.set(node, { node, depth, item, toggle, line, list: null });
  if (!childCount(node)) return;
  toggle.ariaLabel = `Branches below ${text("brief", node)}`;
  toggle.ariaExpanded = "false";
  toggle.onclick = () => setOpen(node, toggle.ariaExpanded === "false");
}

function setOpen(node, open) {
  const entry = items.get(node);
  if (!childCount(node) || !(open || entry.list)) return;
  if (!entry.list) {
    entry.list = add(entry.item, "ul", entry.depth < MAX_INDENT ? "" : "deep");
    addBranches(entry.list, node, (child) => addItem(entry.list, child, entry.depth + 1));
  }
  entry.list.hidden = !open;
  entry.toggle.ariaExpanded = String(open);
}

function closedInView() {
  const isClosed = ({ toggle, item }) => toggle.ariaExpanded === "false" && !item.closest("[hidden]");
  return [...items.values()].filter(isClosed).map(({ node }) => node);
}

function markPath(path) {
  for (const line of byId("tree").querySelectorAll(".on-path")) {
    line.classList.remove("on-path");
    line.ariaCurrent = null;
  }
  for (const node of path) {
    while (!items.has(node)) items.get(tree.parent[node]).list.lastChild.click();
    setOpen(node, true);
    items.get(node).line.classList.add("on-path");
  }
  items.get(path.at(-1)).line.ariaCurrent = "true";
}

// The panel that follows one case.

/** The path's conditions in one wording. A later one on a column includes the earlier ones. */
function clauses(wording) {
  const byColumn = new Map();
  for (const node of pathTo(selected).slice(1)) {
    byColumn.set(tree.feature[tree.parent[node]], tree.clause[node]);
  }
  return [...byColumn.values()].map((clause) => tree.texts[wording[clause]]).filter(Boolean);
}

function showRule() {
  byId("rule").textContent = clauses(tree.clauseWords).join(" and ") || "every row";
  byId("sql").textContent = clauses(tree.sql[byId("dialect").value]).join("\nAND ") || "1 = 1";
  byId("copied").textContent = "";
}

function select(node) {
  const path = pathTo(node);
  markPath(path.filter(isInTree));
  selected = node;
  for (const id of ["path", "choices", "weighed"]) byId(id).replaceChildren();
  for (const step of path) {
    const line = addLine(add(byId("path"), "li"), step, text("brief", step), answer);
    if (step === node) line.ariaCurrent = "step";
  }
  byId("question").textContent = childCount(node)
    ? `What is the case's ${tree.columns[tree.feature[node]]}?`
    : isInTree(node) ? "The case ends here." : "A segment";
  const choices = byId("choices");
  addBranches(choices, node, (child) => addLine(choices, child, text("branch", child), answer));
  byId("figures").textContent = (isInTree(node) ? `Node ${node}: ` : "") + text("figures", node);
  byId("verdict").textContent = text("verdict", node);
  for (const [column, ...figures] of tree.weighed[node]) {
    const row = add(byId("weighed"), "tr");
    add(row, "td", "", tree.columns[column]);
    for (const figure of figures) add(row, "td", "number", tree.texts[figure]);
  }
  byId("weighing").hidden = !tree.weighed[node].length;
  showRule();
}

/** The button that was pressed is gone afterwards, so the focus moves to the next question. */
function answer(node) {
  select(node);
  byId("question").focus();
}

function showCase(node) {
  select(node);
  const top = byId("case").getBoundingClientRect().top;
  if (top < 0 || top > innerHeight / 2) {
    byId("case").scrollIntoView();
    byId("question").focus({ preventScroll: true });
  }
}

async function copy(id) {
  // The text stays selected for Ctrl+C, since a browser may refuse a page the clipboard.
  getSelection().selectAllChildren(byId(id));
  try {
    await navigator.clipboard.writeText(byId(id).textContent);
    byId("copied").textContent = "Copied.";
  } catch {
    byId("copied").textContent = document.execCommand("copy") ? "Copied." : "Press Ctrl+C.";
  }
}

// Finding a column.

function find() {
  const wanted = byId("find").value.trim().toLowerCase();
  const found = byId("found");
  found.replaceChildren();
  if (!wanted) return;
  const matches = tree.columns.map((name) => name.toLowerCase().includes(wanted));
  const splits = [...tree.feature.keys()].filter((node) => matches[tree.feature[node]]);
  const note = splits.length > MAX_FOUND ? ` The first ${MAX_FOUND}, from the top:` : "";
  const count = splits.length === 1 ? "1 split uses" : `${splits.length || "No"} splits use`;
  add(found, "p", "soft", `${count} a column of that name.${note}`);
  for (const node of splits.slice(0, MAX_FOUND)) {
    const place = node ? `under ${text("brief", node)}` : "at the root";
    addLine(found, node, `${tree.columns[tree.feature[node]]}, ${place}`, showCase);
  }
  add(found, "hr");
}

addItem(byId("tree"), 0, 0);
select(0);
for (let level = closedInView(); level.length; level = closedInView()) {
  if (level.reduce((lines, node) => lines + childCount(node), items.size) > FIRST_VIEW) break;
  for (const node of level) setOpen(node, true);
}
byId("expand").onclick = () => {
  for (const node of closedInView().slice(0, MAX_OPENED)) setOpen(node, true);
};
byId("collapse").onclick = () => {
  for (const node of items.keys()) setOpen(node, node === 0);
};
byId("find").oninput = find;
byId("dialect").onchange = showRule;
byId("copy-rule").onclick = () => copy("rule");
byId("copy-sql").onclick = () => copy("sql");
for (const segment of document.querySelectorAll("[data-node]")) {
  segment.onclick = () => showCase(Number(segment.dataset.node));
}
