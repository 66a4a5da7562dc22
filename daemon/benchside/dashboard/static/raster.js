// A map or an image on axes, at its true aspect. Y grows downward.

import { element, fill, number, rem, style, swatch } from "./dom.js";

function ticks(low, high, count) {
  const rough = (high - low) / Math.max(1, count);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step + 0);
}

export class Raster {
  constructor(select) {
    this.canvas = element("canvas");
    this.plot = element("div", { className: "plot" }, this.canvas);
    this.legend = element("div", { className: "legend" });
    this.nodes = [this.plot, this.legend];
    this.resizes = new ResizeObserver(() => this.draw());
    this.resizes.observe(this.plot);
    this.canvas.onclick = ({ offsetX, offsetY }) => {
      if (!this.panel.click_sets || !this.frame) return;
      const [left, right, top, bottom] = this.panel.extent;
      const { x, y, width, height } = this.frame;
      const at = [left + ((offsetX - x) / width) * (right - left), top + ((offsetY - y) / height) * (bottom - top)];
      select(this.panel.click_sets, at.join());
    };
  }

  show(panel) {
    [this.panel, this.image] = [panel, panel.image];
    this.canvas.className = panel.click_sets ? "clickable" : "";
    this.plot.classList.toggle("short", panel.size === "wide");
    fill(this.legend, [panel.legend, panel.scale], () => {
      const keys = panel.legend.map(([name, colour]) => element("span", {}, swatch(colour), name));
      if (!panel.scale) return keys;
      const [low, high, name] = panel.scale;
      const ramp = swatch(`linear-gradient(to right, ${panel.ramp})`, "ramp");
      return [element("span", {}, number(low, 3), ramp, number(high, 3)), element("span", {}, name), ...keys];
    });
    this.draw();
  }

  draw() {
    if (!this.panel || !this.image.naturalWidth) return;
    const { canvas, panel } = this;
    const [fullWidth, fullHeight, unit] = [this.plot.clientWidth, this.plot.clientHeight, rem()];
    Object.assign(canvas, { width: fullWidth * devicePixelRatio, height: fullHeight * devicePixelRatio });
    Object.assign(canvas.style, { width: `${fullWidth}px`, height: `${fullHeight}px` });
    const ctx = canvas.getContext("2d");
    ctx.scale(devicePixelRatio, devicePixelRatio);

    const [left, right, top, bottom] = panel.extent;
    const [roomX, roomY] = [fullWidth - 5.5 * unit, fullHeight - 3.4 * unit];
    const zoom = Math.min(roomX / (right - left), roomY / (bottom - top));
    const width = panel.y_label ? Math.max(4, zoom * (right - left)) : roomX;
    const height = panel.y_label ? Math.max(4, zoom * (bottom - top)) : roomY;
    const [x, y] = [4.5 * unit + (roomX - width) / 2, 0.5 * unit + (roomY - height) / 2];
    this.frame = { x, y, width, height };
    const toX = (value) => x + ((value - left) / (right - left)) * width;
    const toY = (value) => y + ((value - top) / (bottom - top)) * height;

    ctx.imageSmoothingEnabled = panel.is_photo || this.image.naturalWidth > width;
    ctx.imageSmoothingQuality = "high";
    ctx.drawImage(this.image, x, y, width, height);
    Object.assign(ctx, { fillStyle: style("--soft"), strokeStyle: style("--line"), font: `${0.9 * unit}px system-ui, sans-serif` });
    ctx.strokeRect(x, y, width, height);

    Object.assign(ctx, { textAlign: "center", textBaseline: "top" });
    for (const tick of ticks(left, right, width / (4 * unit))) {
      ctx.fillRect(toX(tick), y + height, 1, 4);
      ctx.fillText(number(tick, 7), toX(tick), y + height + 6);
    }
    ctx.fillText(panel.x_label, x + width / 2, y + height + 1.7 * unit);
    if (panel.marker) ring(ctx, toX(panel.marker[0]), panel.y_label ? toY(panel.marker[1]) : y + height / 2, 0.45 * unit);
    if (!panel.y_label) return;

    Object.assign(ctx, { textAlign: "right", textBaseline: "middle" });
    let widest = 0;
    for (const tick of ticks(top, bottom, height / (2.2 * unit))) {
      ctx.fillRect(x - 4, toY(tick), 4, 1);
      ctx.fillText(number(tick, 7), x - 6, toY(tick));
      widest = Math.max(widest, ctx.measureText(number(tick, 7)).width);
    }
    ctx.translate(Math.max(0.6 * unit, x - widest - 1.3 * unit), y + height / 2);
    ctx.rotate(-Math.PI / 2);
    ctx.textAlign = "center";
    ctx.fillText(panel.y_label, 0, 0);
  }

  destroy() {
    this.resizes.disconnect();
  }
}

// White on black shows on any colour.
function ring(ctx, x, y, radius) {
  for (const [strokeStyle, lineWidth] of [["#000", 4], ["#fff", 2]]) {
    Object.assign(ctx, { strokeStyle, lineWidth });
    ctx.beginPath();
    ctx.arc(x, y, radius, 0, 2 * Math.PI);
    ctx.stroke();
  }
}
