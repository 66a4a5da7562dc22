// One part of the page for each source: how it and its stages are doing, and their panels.

import { $, duration, element, fill, number } from "./dom.js";
import { Card } from "./panels.js";

const LAG_S = 5;
const SILENT_S = 3;
const instruments = new Map();

export function instrument(source, send) {
  if (!instruments.has(source)) instruments.set(source, new Instrument(source, send));
  return instruments.get(source);
}

export const allInstruments = () => [...instruments.values()];

class Instrument {
  constructor(source, send) {
    Object.assign(this, { source, send, selection: {}, streams: new Map() });
    for (const name of ["facts", "problem", "chips", "panels"]) this[name] = element("div", { className: name });
    this.state = element("span");
    this.link = element("a", { href: `#source-${source}`, hidden: true }, source);
    const heading = element("div", { className: "heading" }, element("h2", {}, source), this.state, this.facts);
    const waiting = element("p", { className: "waiting" }, "Nothing recorded yet.");
    const parts = [heading, this.problem, this.chips, this.panels, waiting];
    this.node = element("section", { className: "instrument", id: `source-${source}` }, ...parts);
    $("#instruments").append(this.node);
    $("#sources").append(this.link);
  }

  select = (key, value) => {
    this.selection[key] = value;
    this.tellSelection();
  };

  tellSelection() {
    this.send({ source: this.source, selection: this.selection });
  }

  stream(name) {
    if (!this.streams.has(name)) {
      const node = element("div", { className: "stream" });
      node.dataset.stream = name;
      this.panels.append(node);
      this.streams.set(name, { node, cards: [] });
    }
    return this.streams.get(name);
  }

  async showView(view) {
    // Pictures are decoded first, so that one never stands under another's label.
    for (const panel of view.panels.filter(({ pixels }) => pixels)) {
      panel.image = element("img", { src: panel.pixels });
      await panel.image.decode().catch(() => {});
    }
    // What was picked in one run's data means nothing in the next's.
    if (this.run && view.run > this.run) {
      for (const key of ["point", "segment", "trial", "image", "page"]) delete this.selection[key];
      this.tellSelection();
    }
    this.run = Math.max(this.run ?? 0, view.run);
    this.stream(this.source);
    const stream = Object.assign(this.stream(view.stream), { view });
    const spare = stream.cards;
    stream.cards = view.panels.map(({ kind }) => {
      const found = spare.findIndex((card) => card.kind === kind);
      return found < 0 ? new Card(kind, this.select) : spare.splice(found, 1)[0];
    });
    for (const card of spare) card.destroy();
    stream.cards.forEach(({ node }, i) => {
      if (stream.node.children[i] !== node) stream.node.insertBefore(node, stream.node.children[i] ?? null);
    });
    stream.cards.forEach((card, i) => card.show(view.panels[i], view.run));
  }

  redraw() {
    for (const { view } of this.streams.values()) if (view) this.showView(view);
  }

  showStatus(status) {
    const rootOf = (name) => (status.stages[name] ? rootOf(status.stages[name].input) : name);
    const stages = Object.entries(status.stages).filter(([name]) => rootOf(name) === this.source);
    for (const name of [this.source, ...stages.map(([name]) => name)]) this.stream(name);
    const chips = stages.map(([name, stage]) => chip(name, stage));
    fill(this.chips, chips, () => chips.map(([text, level]) => element("span", { className: `chip ${level}`, title: text }, text)));

    const source = status.sources[this.source];
    this.state.hidden = this.link.hidden = !source;
    if (!source) return;
    const quiet = (status.time_ns - (source.last_row_ns || status.started_ns)) / 1e9;
    const isSilent = source.rate_hz > 0 && quiet > Math.max(SILENT_S, 5 / source.rate_hz);
    const isWell = !source.in_trouble;
    const isScript = ["", "script"].includes(source.type);
    const level = isWell ? (isSilent ? "warning" : "good") : isScript ? "" : "error";
    this.state.textContent = isSilent && isWell ? `silent for ${duration(quiet)}` : source.state;
    this.state.className = this.link.className = `pill ${level}`;
    this.node.classList.toggle("stale", isSilent || level === "error");
    const facts = [
      source.type,
      `${source.rows.toLocaleString("en")} rows in this run`,
      source.rows_per_s ? `${number(source.rows_per_s, 3)} rows/s` : source.last_row_ns && `last row ${duration(quiet)} ago`,
      source.lost_rows && `${source.lost_rows.toLocaleString("en")} lost`,
      source.detail,
      this.run && this.run !== status.run?.number && "showing an earlier run",
    ];
    this.facts.textContent = facts.filter(Boolean).join(" · ");
    // A device that is back needs nothing more, but a refused file is still to be exported again.
    const matters = source.last_error && (source.in_trouble || source.refusals);
    this.problem.textContent = matters ? `Last error: ${source.last_error}` : "";
  }
}

function chip(name, stage) {
  const lag = stage.lag_s >= 1 ? `${duration(stage.lag_s)} behind` : "up to date";
  const state = ["failed", "skipped"].includes(stage.state) ? `${stage.state}, ${lag}` : lag;
  const level = stage.state === "failed" ? "error" : stage.lag_s >= LAG_S ? "warning" : "";
  return [`${name}: ${state}`, level];
}
