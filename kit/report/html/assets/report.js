"use strict";
// Users' names reach the page through textContent alone.

const KINDS = JSON.parse(document.body.dataset.kinds);
const COLUMNS = Number(document.body.style.getPropertyValue("--columns"));
const PAGE_ROWS = 12;
const HOW_TO_READ =
  "A row goes left where a test holds. Tinted nodes part first, and outlined ones lie below them. Figures read A / B.";
const commas = (number) => number.toLocaleString("en-US");

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

// A long name breaks after an underscore rather than anywhere.
function breakable(text) {
  return element("div", "", ...text.split(/(?<=_)/).flatMap((part) => [part, element("wbr", "")]));
}

function unpack(packed) {
  const boxes = [];
  for (const [above, steps, x, kind, cascade, sides, a, b, moved, folded] of packed) {
    const parent = boxes[above];
    const path = parent ? parent.path + steps : "";
    const level = parent ? parent.level + 1 : 0;
    boxes.push({ parent, steps, path, level, x, kind, cascade, sides, a, b, moved, folded, leaf: true });
    if (parent) parent.leaf = false;
  }
  return boxes;
}

function nodeElement(box) {
  const node = element("div", `node kind-${box.kind}`);
  node.classList.toggle("differs", box.kind > 0);
  node.classList.toggle("cascade", box.kind > 0 && box.cascade > 0);
  node.dataset.path = box.path;
  node.dataset.sides = box.sides;
  const present = [["a", box.a], ["b", box.b]].filter(([, side]) => side);
  if (box.kind) {
    const tests = present.flatMap(([name, side]) => [element("b", name, name.toUpperCase()), breakable(side[0])]);
    node.append(element("div", "kind", KINDS[box.kind]), element("div", "sides", ...tests));
  } else {
    node.append(breakable(box.a[0]));
  }
  for (const [index, name] of [[1, "gain"], [2, "cover"]]) {
    const values = new Set(present.map(([, side]) => side[index] || "–"));
    if (present.some(([, side]) => side[index])) node.append(element("small", "figure", `${name} ${[...values].join(" / ")}`));
  }
  if (box.moved?.[1] && (box.kind || box.moved[0])) {
    node.append(element("small", "moved", `${commas(box.moved[0])} of ${commas(box.moved[1])} rows moved`));
  }
  for (const side of box.leaf ? box.sides : "") {
    node.append(element("div", `arrives ${side}`, `The row ends here in ${side.toUpperCase()}`));
  }
  return node;
}

function levelElements(level) {
  const line = element("div", "level");
  const edges = svgElement("svg", {
    class: "edges",
    viewBox: `${-COLUMNS / 2} 0 ${COLUMNS} 1`,
    preserveAspectRatio: "none",
  });
  let edge = -COLUMNS / 2;
  for (const box of level) {
    box.element = nodeElement(box);
    const slot = element("div", box.leaf ? "slot leaf" : "slot", box.element);
    if (box.steps.length > 1) slot.prepend(element("small", "", `⋮ ${commas(box.steps.length - 1)} equal splits`));
    if (box.folded) slot.append(element("small", "", `⋯ ${box.folded}`));
    slot.style.marginLeft = `${(100 * (box.x - 0.5 - edge)) / COLUMNS}%`;
    edge = box.x + 0.5;
    line.append(slot);
    for (const side of box.parent ? box.sides || "-" : "") {
      const d = `M${box.parent.x} 0C${box.parent.x} .6 ${box.x} .4 ${box.x} 1`;
      edges.append(svgElement("path", { class: `on-${side}`, d }));
    }
  }
  return level[0].parent ? [edges, line] : [line];
}

class TreeView {
  constructor(article, data) {
    this.data = data;
    this.section = article.querySelector(".tree");
    this.features = article.querySelector(".features");
    this.marker = article.querySelector(".current");
    this.order = Object.keys(data.trees).map(Number);
    for (const button of this.section.querySelectorAll("[data-step]")) {
      button.onclick = () => this.step(Number(button.dataset.step));
    }
    const cells = article.querySelector(".cells");
    cells.onmousemove = (event) => {
      const [tree, kind] = this.cellAt(cells, event);
      cells.title = tree >= 0 ? `Tree ${tree}: ${KINDS[kind]}` : "";
    };
    cells.onclick = (event) => {
      const [tree, kind] = this.cellAt(cells, event);
      if (tree >= 0) this.reveal(tree, kind);
    };
    this.open(this.order[0] ?? data.map.trees[0][0]);
  }

  cellAt(cells, event) {
    const { trees, kinds } = this.data.map;
    const frame = cells.getBoundingClientRect();
    const at = (share, size) => Math.max(0, Math.min(size - 1, Math.floor(share * size)));
    const lane = at((event.clientY - frame.top) / frame.height, trees.length);
    const column = at((event.clientX - frame.left) / frame.width, trees[0].length);
    return [trees[lane][column], kinds[lane][column]];
  }

  reveal(tree, kind) {
    this.open(tree, kind);
    this.section.scrollIntoView();
  }

  open(tree, kind) {
    if (tree in this.data.trees) return this.draw(this.data.drawn[this.data.trees[tree]]);
    const title = kind === undefined ? `Tree ${tree}` : `Tree ${tree}: ${KINDS[kind]}`;
    const reason = kind === 0 ? "The two trees are equal." : "This file leaves out its diagram; the explorer has every tree.";
    this.draw({ tree, title, boxes: [], focus: null }, reason);
  }

  openRow(position, name) {
    const drawn = this.data.drawn[this.data.rows[position]];
    const about = `Row ${name} first gets another value in this tree: solid is its path in A, dashed in B.`;
    this.draw(drawn, about);
    this.section.scrollIntoView();
    this.boxes[drawn.focus]?.element.scrollIntoView({ block: "nearest" });
  }

  draw(drawn, about = HOW_TO_READ) {
    this.tree = drawn.tree;
    this.boxes = unpack(drawn.boxes);
    this.title = drawn.title;
    const levels = [];
    for (const box of this.boxes) (levels[box.level] ??= []).push(box);
    this.section.querySelector(".diagram").replaceChildren(...levels.flatMap(levelElements));
    this.section.querySelector(".about").textContent = drawn.basis ? `${about} Rows moved are counted over ${drawn.basis}.` : about;
    this.features?.replaceChildren();
    // What lies below a differing split differs anyway, so stepping passes over it.
    this.stops = this.boxes.filter((box, index) => (box.kind && !box.cascade) || index === drawn.focus);
    this.choose(this.boxes[drawn.focus] ?? this.stops[0]);
    const lane = this.data.map.trees.findIndex((trees) => trees.includes(drawn.tree));
    this.marker.hidden = lane < 0;
    this.marker.style.setProperty("--lane", lane);
    this.marker.style.setProperty("--round", this.data.map.trees[lane]?.indexOf(drawn.tree));
  }

  choose(box) {
    this.chosen?.element.classList.remove("chosen");
    this.chosen = box;
    box?.element.classList.add("chosen");
    const path = box?.path.length > 24 ? `at depth ${box.path.length}` : box?.path;
    this.section.querySelector(".title").textContent = this.title + (box ? ` · ${path ? `node ${path}` : "the root"}` : "");
    for (const button of this.section.querySelectorAll("[data-step]")) {
      button.disabled = this.neighbours(Number(button.dataset.step)).every((found) => found === undefined);
    }
  }

  neighbours(direction) {
    const tree = direction > 0 ? this.order.find((other) => other > this.tree) : this.order.findLast((other) => other < this.tree);
    return [this.stops[this.stops.indexOf(this.chosen) + direction], tree];
  }

  step(direction) {
    const [box, tree] = this.neighbours(direction);
    if (box) return this.choose(box);
    this.open(tree);
    this.choose(this.stops.at(direction > 0 ? 0 : -1));
  }
}

class RowTable {
  constructor(section, data, onChoose) {
    this.section = section;
    this.body = section.querySelector(".listed tbody");
    this.rows = [...this.body.rows];
    this.rows.forEach((row, position) => {
      if (!(position in (data.rows ?? {})) && !data.features?.[position].length) return;
      row.tabIndex = 0;
      row.onkeydown = (event) => event.key === "Enter" && row.click();
      row.onclick = () => {
        for (const other of this.rows) other.classList.toggle("chosen", other === row);
        onChoose(position, row.cells[0].textContent);
      };
    });
    for (const button of section.querySelectorAll(".listed th button")) button.onclick = () => this.sort(button.parentNode);
    for (const button of section.querySelectorAll("[data-page]")) {
      button.onclick = () => this.show(this.start + PAGE_ROWS * Number(button.dataset.page));
    }
    section.querySelector(".paths").hidden = !Object.keys(data.rows ?? {}).length;
    if (data.tolerance) this.followTolerance(data.tolerance);
    this.show(0);
  }

  show(start) {
    const stop = Math.min(start + PAGE_ROWS, this.rows.length);
    this.start = start;
    this.body.replaceChildren(...this.rows.slice(start, stop));
    this.section.querySelector(".page").textContent = `${start + 1}–${stop} of ${this.rows.length}`;
    this.section.querySelector("[data-page='-1']").disabled = start === 0;
    this.section.querySelector("[data-page='1']").disabled = stop === this.rows.length;
  }

  sort(header) {
    const direction = header.ariaSort === "ascending" ? -1 : 1;
    for (const other of header.parentNode.cells) other.ariaSort = null;
    header.ariaSort = direction > 0 ? "ascending" : "descending";
    const text = (row) => row.cells[header.cellIndex].textContent;
    const byText = new Intl.Collator("en", { numeric: true }).compare;
    const byNumber = (a, b) => numberIn(a) - numberIn(b) || 0;
    const compare = header.classList.contains("n") ? byNumber : byText;
    this.rows.sort((a, b) => direction * compare(text(a), text(b)));
    this.show(0);
  }

  followTolerance({ steps, beyond, start }) {
    const slider = this.section.querySelector(".tolerance input");
    Object.assign(slider, { min: 0, max: steps.length - 1, value: start });
    slider.oninput = () => {
      const tolerance = steps[slider.value];
      const text = tolerance && tolerance < 1e-4 ? tolerance.toExponential().replace(/e-(\d)$/, "e-0$1") : String(tolerance);
      this.section.querySelector(".tolerance .value").textContent = slider.ariaValueText = text;
      this.section.querySelector(".tolerance .beyond").textContent = commas(beyond[slider.value]);
      for (const row of this.rows) row.classList.toggle("within", Number(row.dataset.needed) <= tolerance);
    };
    slider.oninput();
  }
}

// Empty cells and NaN sort with infinity.
function numberIn(text) {
  const number = Number.parseFloat(text.replaceAll(",", "").replace("inf", "Infinity"));
  return Number.isNaN(number) ? Infinity : number;
}

const treeViews = new Map();

function activate(article) {
  if (treeViews.has(article)) return;
  const data = JSON.parse(article.querySelector("script").textContent);
  const view = data.map ? new TreeView(article, data) : null;
  treeViews.set(article, view);
  linkPlaces(article, article);
  if (!article.querySelector(".listed")) return;
  new RowTable(article.querySelector(".rows"), data, (position, name) => {
    if (position in (data.rows ?? {})) view.openRow(position, name);
    if (!data.features) return;
    const list = article.querySelector(".features");
    const entry = ([feature, value]) => element("div", "", element("dt", "", feature), element("dd", "", value));
    list.replaceChildren(...data.features[position].map(entry));
    if (!(position in (data.rows ?? {}))) list.scrollIntoView();
  });
}

function linkPlaces(within, article) {
  for (const place of within.querySelectorAll(".place")) {
    place.onclick = () => {
      openPair(article);
      treeViews.get(article).reveal(Number(place.dataset.tree));
    };
  }
}

function openPair(article) {
  for (const other of document.querySelectorAll("article")) other.hidden = other !== article;
  for (const cell of document.querySelectorAll("[data-pair]")) cell.ariaPressed = article.id === `pair-${cell.dataset.pair}`;
  activate(article);
}

document.body.classList.add("live");
for (const cell of document.querySelectorAll("[data-pair]")) {
  cell.onclick = () => {
    const article = document.getElementById(`pair-${cell.dataset.pair}`);
    openPair(article);
    article.scrollIntoView();
  };
}
const lead = document.querySelector("article");
linkPlaces(document.querySelector("header"), lead);
openPair(lead);
