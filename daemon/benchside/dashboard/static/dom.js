// Helpers for the page. Text only ever goes in as text, never as markup.

export const $ = (selector, within = document) => within.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === ""));
  return node;
}

export const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");

// Rebuilds only on a change, so that an open menu, a selection or a click in progress survives.
export function fill(node, state, build) {
  const key = JSON.stringify(state);
  if (node.shownState !== key) node.replaceChildren(...build());
  node.shownState = key;
}

export const style = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);
export const rem = () => parseFloat(style("font-size"));
export const paint = (colour) => (colour === "ink" ? style("--ink") : colour);

export function swatch(background, className = "") {
  const node = element("i", { className });
  node.style.background = background;
  return node;
}

export const number = (value, digits = 4) =>
  Number(value.toPrecision(digits)).toLocaleString("en", { maximumSignificantDigits: digits });

export function bytes(count) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(count, 1)) / 3));
  return `${number(count / 1000 ** power, 3)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function duration(seconds) {
  const units = [[86400, "days"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(Math.max(0, seconds) / size)} ${unit}`;
}
