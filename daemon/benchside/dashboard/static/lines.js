// A panel of curves, drawn by uPlot.

import { element, fill, number, paint, rem, style, swatch } from "./dom.js";

const WIDTHS = { line: 1.4, thin: 0.8, bold: 2.4, dashed: 1.4, dots: 0, "dotted line": 1.4 };

function numbers(base64, positive = false) {
  const text = atob(base64);
  const raw = new Uint8Array(text.length);
  for (let i = 0; i < raw.length; i++) raw[i] = text.charCodeAt(i);
  const usable = (value) => Number.isFinite(value) && (!positive || value > 0);
  return Array.from(new Float32Array(raw.buffer), (value) => (usable(value) ? value : null));
}

export class Lines {
  constructor(select) {
    this.select = select;
    this.plot = element("div", { className: "plot" });
    this.names = element("span", { className: "legend" });
    this.readout = element("span", { className: "readout" });
    this.nodes = [this.plot, element("div", { className: "legend" }, this.names, this.readout)];
    this.resizes = new ResizeObserver(() => this.chart?.setSize(this.size()));
    this.resizes.observe(this.plot);
  }

  size = () => ({ width: this.plot.clientWidth, height: this.plot.clientHeight });

  show(panel) {
    this.panel = panel;
    this.plot.classList.toggle("short", panel.short);
    const edges = panel.series.flatMap((series) => series.band ?? []);
    const curves = [...panel.series.map((series) => series.y), ...edges];
    const data = [numbers(panel.x), ...curves.map((curve) => numbers(curve, panel.log_y))];
    const looks = panel.series.map((series) => [series.colour, series.style, !!series.band]);
    const key = JSON.stringify([looks, panel.x_label, panel.y_label, panel.drag_sets, style("--ink"), rem()]);
    if (key !== this.key) {
      this.chart?.destroy();
      this.chart = new uPlot(this.options(panel), data, this.plot);
      this.chart.over.ondblclick = () => (this.zoomed = false);
      [this.key, this.zoomed] = [key, false];
    } else {
      this.chart.setData(data, !this.zoomed);
      if (this.zoomed) this.chart.redraw();
    }
    const named = panel.series.filter((series) => series.name).map((series) => [series.name, paint(series.colour)]);
    fill(this.names, named, () => named.map(([name, colour]) => element("span", {}, swatch(colour), name)));
  }

  options(panel) {
    const font = `${0.9 * rem()}px system-ui, sans-serif`;
    const line = { stroke: style("--line"), width: 1 };
    const axis = (label, size, more) => ({
      label, font, labelFont: font, labelSize: 1.3 * rem(), size: size * rem(),
      stroke: style("--soft"), grid: line, ticks: { ...line, size: 4 }, ...more,
    });
    const counted = panel.series.some((series) => series.style === "dotted line");
    const banded = panel.series.filter((series) => series.band);
    const first = panel.series.length + 1;
    return {
      ...this.size(),
      legend: { show: false },
      cursor: { points: { show: false }, drag: { setScale: !panel.drag_sets } },
      scales: {
        x: { time: false, range: (_, low, high) => this.xRange(low, high) },
        y: panel.log_y ? { distr: 3 } : { range: (_, low, high) => this.panel.y_range ?? uPlot.rangeNum(low ?? 0, high ?? 1, 0.1, true) },
      },
      axes: [
        axis(panel.x_label, 1.6, { space: 5 * rem(), ...(counted && { incrs: [1, 2, 5, 10, 20, 50] }) }),
        axis(panel.y_label, 4.2, {
          space: 2.2 * rem(),
          values: (_, ticks) => labels(ticks),
          ...(panel.log_y && { splits: decades, filter: (_, ticks) => ticks }),
        }),
      ],
      series: [{}, ...panel.series.map(look), ...banded.flatMap(() => [{ width: 0, points: { show: false } }, { width: 0, points: { show: false } }])],
      bands: banded.map((series, i) => ({ series: [first + 2 * i + 1, first + 2 * i], fill: `${series.colour}40` })),
      hooks: {
        draw: [(chart) => this.annotate(chart)],
        setCursor: [(chart) => this.point(chart)],
        setSelect: [(chart) => this.dragged(chart)],
      },
    };
  }

  xRange(low, high) {
    const hasDots = this.panel.series.some((series) => series.style.startsWith("dot"));
    const margin = low === high ? 1 : hasDots ? 0.05 * (high - low) : 0;
    return [low - margin, high + margin];
  }

  annotate(chart) {
    const { ctx, bbox } = chart;
    const at = (x) => chart.valToPos(x, "x", true);
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    if (this.panel.shaded) {
      const [left, right] = this.panel.shaded.map(at);
      ctx.fillStyle = "#e69f0044";
      ctx.fillRect(left, bbox.top, Math.max(2, right - left), bbox.height);
    }
    Object.assign(ctx, { fillStyle: style("--soft"), textAlign: "left", textBaseline: "top" });
    ctx.font = `${0.85 * rem() * devicePixelRatio}px system-ui, sans-serif`;
    let free = 0;
    for (const [x, text] of this.panel.markers.toSorted((a, b) => a[0] - b[0])) {
      ctx.fillRect(at(x), bbox.top, devicePixelRatio, bbox.height);
      if (at(x) < free) continue;
      ctx.fillText(text, at(x) + 4, bbox.top + 2);
      free = at(x) + ctx.measureText(text).width + 8;
    }
    ctx.restore();
  }

  point(chart) {
    const { left, top } = chart.cursor;
    const values = [chart.posToVal(left, "x"), chart.posToVal(top, "y")];
    const hint = this.panel.drag_sets ? "Drag to choose the band" : this.zoomed ? "Double-click to zoom out" : "";
    this.readout.textContent = left >= 0 && values.every(Number.isFinite) ? values.map((v) => number(v, 5)).join(";  ") : hint;
  }

  dragged(chart) {
    const { left, width } = chart.select;
    if (!width) return;
    if (!this.panel.drag_sets) return void (this.zoomed = true);
    this.select(this.panel.drag_sets, [left, left + width].map((x) => chart.posToVal(x, "x")).join());
    chart.setSelect({ width: 0, height: 0 }, false);
  }

  destroy() {
    this.resizes.disconnect();
    this.chart?.destroy();
  }
}

function labels(ticks) {
  const extreme = ticks.some((tick) => Math.abs(tick) >= 1e5 || (Math.abs(tick) > 1e-15 && Math.abs(tick) < 1e-3));
  return ticks.map((tick) => (extreme && tick ? Number(tick.toPrecision(5)).toExponential().replace("+", "") : number(tick, 6)));
}

function decades(_chart, _axis, low, high) {
  const [first, last] = [Math.ceil(Math.log10(low)), Math.floor(Math.log10(high))];
  if (last <= first) return [low, high];
  const step = Math.ceil((last - first) / 6);
  return Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, i) => 10 ** (first + i * step));
}

function look(series) {
  const stroke = paint(series.colour);
  return {
    stroke,
    width: (WIDTHS[series.style] * rem()) / 14,
    alpha: series.style === "thin" ? 0.65 : 1,
    dash: series.style === "dashed" ? [6, 5] : [],
    points: { show: series.style.startsWith("dot"), size: 0.5 * rem(), fill: stroke },
    ...(series.style === "dots" && { paths: () => null }),
  };
}
