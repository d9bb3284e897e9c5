// Draws the plots that panels carry, and gives all maps one zoom. web/plots.py makes them.
import { act } from "./actions.mjs";
import { address, amend, setting } from "./address.mjs";
import { frame, go } from "./panels.mjs";
import { hideReadout, lookUp, showReadout } from "./readout.mjs";

// The toolbar stays off: its Share button would send the chart to another host.
const CONFIG = { displayModeBar: false, showSendToCloud: false, displaylogo: false, showTips: false };
const plots = new Map(); // by key; a plot outlives the element that holds it, which spares a redraw
const resized = new ResizeObserver((entries) => {
  for (const { target } of entries) draw(target, target.clientWidth, target.clientHeight);
});

const CLICKS = {
  mark: (x, y) => act("mark", { point: `${x},${y}` }),
  landmark: (x, y) => act("landmark", { point: `${x},${y}` }),
  "stain-point": (x, y) => go({ item: `${x.toFixed(1)},${y.toFixed(1)}` }),
  pixel: async (x, y, meta) => go({ pixel: (await lookUp(meta, x, y))?.pixel ?? "" }),
  mz: (x) => go({ page: "markers", mz: x.toFixed(4), tolerance: "" }),
  k: (x) => go({ k: x }),
  cut: (_, y, meta) => go({ k: Math.max(meta.cuts.filter((height) => height >= y).length + 1, 2) }),
};

/** Wait until new pictures have been decoded and painted, which takes a few frames. */
export const afterPaint = (work) => requestAnimationFrame(() => setTimeout(work, 60));

/** Put new pictures into the maps that are there, and leave the rest until after the paint. */
export function showPictures(panel) {
  for (const host of panel.querySelectorAll("[data-plot]")) {
    const drawn = host.querySelectorAll("image");
    const { layout, meta } = drawn.length ? JSON.parse(host.dataset.plot) : {};
    if (layout?.images?.length === drawn.length && `${meta.box}` === `${plots.get(host.dataset.key)?.figure.meta.box}`) {
      layout.images.forEach(({ source }, at) => (drawn[at].href.baseVal = source));
    }
  }
  afterPaint(redrawAll);
}

function redrawAll() {
  const hosts = [...document.querySelectorAll("[data-plot]")];
  const sizes = hosts.map((host) => [host.clientWidth, host.clientHeight]); // before any is drawn
  resized.disconnect();
  hosts.forEach((host, at) => (draw(host, ...sizes[at]), resized.observe(host)));
}

function draw(host, width, height) {
  const { key, plot: text } = host.dataset;
  if (!width || !height) return;
  const plot = plots.get(key) ?? plots.set(key, { node: newNode(), zoom: "" }).get(key);
  if (host.firstChild !== plot.node) host.replaceChildren(plot.node);
  const { data, layout, meta } = plot.text === text ? plot.figure : JSON.parse(text);
  const zoom = meta.shared ? setting("zoom") : plot.zoom;
  const state = [width, height, zoom].join();
  if (plot.text === text && plot.state === state) return;
  Object.assign(plot, { text, state, figure: { data, layout, meta } });
  const sized = { ...structuredClone(layout), width, height };
  if (meta.box) {
    const [left, right, top, bottom] = boxOf(zoom) ?? meta.box;
    [sized.xaxis.range, sized.yaxis.range] = [[left, right], [bottom, top]];
  }
  const { fontFamily: family, fontSize } = getComputedStyle(host);
  sized.font = { ...sized.font, family, size: 0.85 * parseFloat(fontSize) };
  for (const axis of [sized.xaxis, sized.yaxis]) if (axis.title) axis.title.font = sized.font;
  const scrolls = host.closest(".page.quality, .page.methods");
  const config = meta.box ? { ...CONFIG, scrollZoom: !scrolls, doubleClick: false } : CONFIG;
  plot.node.classList.toggle("clickable", Boolean(meta.click));
  Plotly.react(plot.node, data, sized, config);
  if (!plot.listening) listen(plot);
  scaleBar(plot);
}

function newNode() {
  return Object.assign(document.createElement("div"), { className: "drawn" });
}

function boxOf(zoom) {
  const box = zoom.split("_").map(Number);
  return box.length === 4 && box.every(Number.isFinite) && box[0] < box[1] && box[2] < box[3] ? box : null;
}

function visibleBox({ node: { layout } }) {
  return [...layout.xaxis.range, ...layout.yaxis.range.toReversed()];
}

function setZoom(plot, box) {
  const zoom = box?.map((value) => value.toFixed(2)).join("_") ?? "";
  if (plot.figure.meta.shared) {
    amend({ zoom });
    frame.address &&= address();
  } else plot.zoom = zoom;
  redrawAll();
}

export function zoomBy(stage, factor) {
  const plot = plots.get(stage.querySelector("[data-key]").dataset.key);
  const [left, right, top, bottom] = visibleBox(plot);
  const around = (low, high) => [-1, 1].map((side) => (low + high + side * factor * (high - low)) / 2);
  setZoom(plot, factor ? [...around(left, right), ...around(top, bottom)] : null);
}

function listen(plot) {
  plot.listening = true;
  const place = (event) => [event.xvals?.[0], event.yvals?.[0]];
  plot.node.on("plotly_click", (event) => {
    const { meta } = plot.figure;
    const [x, y] = plot.figure.layout.clickanywhere ? place(event) : [event.points[0].x, event.points[0].y];
    if (x !== undefined) CLICKS[meta.click]?.(x, y, meta);
  });
  if (!plot.figure.meta.box) return;
  plot.node.on("plotly_hover", (event) => showReadout(plot.figure.meta, ...place(event), event.event));
  plot.node.addEventListener("mouseleave", hideReadout);
  plot.node.on("plotly_relayout", (changes) => {
    if (changes.shapes?.length) {
      act("draw", { path: changes.shapes.at(-1).path });
      plot.state = null; // so that the stroke goes
      redrawAll();
    } else if (Object.keys(changes).some((name) => name.includes("range"))) setZoom(plot, visibleBox(plot));
  });
}

function scaleBar(plot) {
  const { meta } = plot.figure;
  if (!meta.shared) return;
  const [left, right] = visibleBox(plot);
  const across = (right - left) * (meta.um ?? 1);
  const power = 10 ** Math.floor(Math.log10(across / 6));
  const length = [5, 2, 1].find((step) => step * power <= across / 6) * power;
  const bar = plot.node.querySelector(".scale") ?? plot.node.appendChild(document.createElement("span"));
  const [value, unit] = !meta.um ? [length, "px"] : length < 1000 ? [length, "µm"] : [length / 1000, "mm"];
  Object.assign(bar, { className: "scale", textContent: `${Number(value.toPrecision(1))} ${unit}` });
  bar.style.width = `${(100 * length) / across}%`;
}
