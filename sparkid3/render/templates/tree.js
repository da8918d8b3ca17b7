// A node's children become elements only when it is opened, so a tree of any size loads at once.
// Text goes in through textContent alone, never as markup.
const tree = JSON.parse(document.getElementById("nodes").textContent);
const view = document.getElementById("tree");
const PAGE = 100; // children added at a time
const FIRST_VIEW = 40; // lines open when the page loads
const MAX_INDENT = 24; // levels; deeper ones would leave no room for the text
const MAX_OPENED = 2000; // nodes opened by one click

const childCount = (node) => tree.childStarts[node + 1] - tree.childStarts[node];
const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });

function add(parent, tag, className, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.className = className;
  element.textContent = text;
  return element;
}

function addLine(parent, tag, node) {
  const line = add(parent, tag, "node");
  const counts = tree.counts[node];
  const rows = counts.reduce((sum, count) => sum + count);
  const branch = add(line, "span", "branch", tree.texts[tree.branch[node]]);
  if (childCount(node)) add(branch, "small", "", `${number(tree.sizes[node] - 1)} nodes below`);
  const outcome = add(line, "span", "outcome");
  add(outcome, "i", "swatch").style.background = tree.texts[tree.nodeColours[node]];
  outcome.append(tree.texts[tree.predicted[node]]);
  add(line, "span", "number", tree.texts[tree.confidence[node]]);
  add(line, "span", "number", number(tree.rows[node]));
  const bar = add(line, "span", "bar");
  counts.forEach((count, k) => {
    Object.assign(add(bar, "i", "").style, { flex: count / rows, background: tree.colours[k] });
  });
  bar.title = counts.map((count, k) => `${tree.legend[k]}: ${number(count)}`).join("\n");
  line.title = `Node ${node}. ${tree.texts[tree.verdict[node]]}`;
}

function addChildren(list, first, end, depth) {
  const stop = Math.min(first + PAGE, end);
  for (let child = first; child < stop; child++) addNode(list, child, depth);
  if (stop === end) return;
  const more = add(list, "button", "", `Show more (${number(end - stop)} branches left)`);
  more.onclick = () => {
    more.remove();
    addChildren(list, stop, end, depth);
  };
}

function addNode(parent, node, depth) {
  if (!childCount(node)) return addLine(parent, "div", node);
  const details = add(parent, "details", "");
  addLine(details, "summary", node);
  const list = add(details, "div", depth < MAX_INDENT ? "children" : "children deep");
  details.lines = childCount(node);
  details.fill = () => {
    if (list.firstChild) return;
    addChildren(list, tree.childStarts[node], tree.childStarts[node + 1], depth + 1);
  };
  details.firstChild.onclick = details.ontoggle = details.fill;
}

function closedInView() {
  const closed = [...view.querySelectorAll("details:not([open])")];
  return closed.filter((details) => !details.parentElement.closest("details:not([open])"));
}

function openAll(nodes) {
  for (const details of nodes.slice(0, MAX_OPENED)) {
    details.fill();
    details.open = true;
  }
}

addNode(view, 0, 0);
for (let lines = 0, level = closedInView(); level.length; level = closedInView()) {
  const isRoot = lines === 0;
  lines += level.reduce((sum, details) => sum + details.lines, 0);
  if (lines > FIRST_VIEW && !isRoot) break;
  openAll(level);
}
document.getElementById("expand").onclick = () => openAll(closedInView());
document.getElementById("collapse").onclick = () => {
  for (const details of view.querySelectorAll("details details")) details.open = false;
};
