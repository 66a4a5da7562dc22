// The card around each panel, and the kinds that are plain HTML.

import { post } from "./api.js";
import { classes, element, fill } from "./dom.js";
import { Lines } from "./lines.js";
import { Raster } from "./raster.js";

// Pressing the button that is in force takes the decision back.
function decisionButtons({ stream, row_time, values, value, free_text }, run) {
  const decide = (chosen) => post("decide", { run, stream, row_time, value: chosen });
  const buttons = values.map((name) => {
    const button = element("button", { ariaPressed: String(name === value) }, name);
    button.onclick = (event) => (event.stopPropagation(), decide(name === value ? "" : name));
    return button;
  });
  const other = element("input", { placeholder: "another label", ariaLabel: "Another label" });
  other.onkeydown = ({ key }) => key === "Enter" && other.value.trim() && decide(other.value.trim());
  const parts = free_text ? ["Correct to", ...buttons, other] : buttons;
  return element("div", { className: "decision operator" }, ...parts);
}

function selectable(node, item, select) {
  node.className = classes({ flagged: item.flagged, selected: item.selected, selectable: item.select });
  if (item.select) node.onclick = () => select(...item.select);
  return node;
}

// Keeps the nodes of items that have not changed, so that a click is not lost to a new row.
function keepItems(parent, items, run, build) {
  const old = new Map([...parent.children].map((node) => [node.itemKey, node]));
  const nodes = items.map((item) => {
    const itemKey = JSON.stringify([item, run]);
    const node = old.get(itemKey) ?? Object.assign(build(item), { itemKey });
    old.delete(itemKey);
    return node;
  });
  for (const node of [...parent.children]) if (!nodes.includes(node)) node.remove();
  nodes.forEach((node, i) => parent.children[i] === node || parent.insertBefore(node, parent.children[i] ?? null));
}

class Note {
  nodes = [element("div", { className: "headline" }), element("progress")];

  show({ headline, share }) {
    this.nodes[0].textContent = headline;
    Object.assign(this.nodes[1], { hidden: share === null, value: share ?? 0 });
  }
}

class Table {
  constructor(select) {
    this.select = select;
    [this.head, this.body] = [element("tr"), element("tbody")];
    const table = element("table", {}, element("thead", {}, this.head), this.body);
    this.nodes = [element("div", { className: "scroll" }, table)];
  }

  show({ headings, items }, run) {
    const names = items.some((item) => item.decision) ? [...headings, ""] : headings;
    fill(this.head, names, () => names.map((name) => element("th", {}, name)));
    keepItems(this.body, items, run, (item) => {
      const cells = [...item.cells, ...(item.decision ? [decisionButtons(item.decision, run)] : [])];
      return selectable(element("tr", {}, ...cells.map((cell) => element("td", {}, cell))), item, this.select);
    });
  }
}

class Gallery {
  constructor(select) {
    this.select = select;
    this.nodes = [element("div", { className: "gallery" })];
  }

  show({ items }, run) {
    keepItems(this.nodes[0], items, run, (item) => {
      const lines = item.cells.map((cell) => element("div", { title: cell }, cell));
      const picture = element("img", { src: item.pixels, alt: item.cells.at(-1) });
      return selectable(element("figure", {}, picture, ...lines), item, this.select);
    });
  }
}

const KINDS = { Gallery, Lines, Note, Raster, Table };

export class Card {
  constructor(kind, select) {
    Object.assign(this, { kind, select, body: new KINDS[kind](select) });
    this.title = element("h3");
    this.badge = element("span", { className: "badge", title: "From the rows so far" }, "provisional");
    this.choices = element("span", { className: "choices" });
    this.caption = element("p", { className: "caption" });
    this.decision = element("div", { className: "decision" });
    const heading = element("div", { className: "heading" }, this.title, this.badge, this.choices);
    this.node = element("article", {}, heading, ...this.body.nodes, this.caption, this.decision);
  }

  show(panel, run) {
    const { size, provisional } = panel;
    this.node.className = `panel ${panel.kind.toLowerCase()}-panel ${panel.level ?? ""} ${size} ${classes({ provisional })}`;
    this.title.textContent = panel.title;
    this.caption.textContent = panel.caption;
    this.badge.hidden = !provisional;
    this.decision.hidden = !panel.decision;
    fill(this.choices, panel.choices, () => panel.choices.map((choice) => this.menu(choice)));
    fill(this.decision, [panel.decision, run], () => (panel.decision ? [decisionButtons(panel.decision, run)] : []));
    this.body.show(panel, run);
  }

  menu({ key, label, options, value }) {
    const menu = element("select", { name: key }, ...options.map(([value, text]) => element("option", { value }, text)));
    menu.value = value;
    menu.onchange = () => this.select(key, menu.value);
    return element("label", {}, `${label} `, menu);
  }

  destroy() {
    this.body.destroy?.();
    this.node.remove();
  }
}
