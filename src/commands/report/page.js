// Draws each figure's table as a chart, at the width and in the colours that the page has now.
// Names come from the model, so they are only ever set as text.
"use strict";

const FONT_SIZE = 12;
const MOST_RANKED = 12;
const LEGEND_HEIGHT = 32;

const pageStyle = getComputedStyle(document.body);
const colour = (name) => pageStyle.getPropertyValue(`--${name}`).trim();
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `${FONT_SIZE}px ${pageStyle.fontFamily}`;
const widthOf = (text) => ruler.measureText(text).width;
const largest = (numbers) => numbers.reduce((most, n) => (n > most ? n : most), 0);

function add(parent, tag, attributes, text) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text !== undefined) element.textContent = text;
  parent?.append(element);
  return element;
}

function write(svg, x, y, text, anchor = "start", fill = "muted") {
  const place = { x, y: y + FONT_SIZE * 0.35, "text-anchor": anchor };
  return add(svg, "text", { ...place, fill: colour(fill) }, text);
}

function mark(svg, tag, attributes, tip) {
  add(add(svg, tag, { class: "mark", ...attributes }), "title", {}, tip);
}

function shortened(text, room) {
  if (widthOf(text) <= room) return text;
  const kept = [...text].slice(0, 120);
  while (kept.length > 1 && widthOf(`${kept.join("")}\u2026`) > room) kept.pop();
  return `${kept.join("")}\u2026`;
}

function shown(value, unit) {
  const scales = {
    ms: [[1e3, " s"], [1, " ms"], [1e-3, " us"]],
    bytes: [[1e9, " GB"], [1e6, " MB"], [1e3, " kB"], [1, " B"]],
  }[unit] ?? [[1e6, " M"], [1e3, " k"], [1, ""]];
  const [size, suffix] = scales.find(([least]) => value >= least) ?? scales.at(-1);
  return value ? Number((value / size).toPrecision(3)) + suffix : "0";
}

// A series is a column of cells that have values. An empty value is NaN.
function read(figure) {
  const table = figure.querySelector("table");
  const titles = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
  const rows = [...table.tBodies[0].rows].map((row) => {
    const cells = [...row.querySelectorAll("[data-value]")];
    return {
      label: row.cells[0].textContent,
      values: cells.map((cell) => parseFloat(cell.dataset.value)),
      texts: cells.map((cell) => cell.textContent.trim()),
      isBad: row.classList.contains("bad"),
      isChosen: row.classList.contains("chosen"),
      tip: [...row.cells].map((cell, i) => `${titles[i]}: ${cell.textContent.trim()}`).join("\n"),
    };
  });
  const series = titles.slice(-rows[0].values.length);
  return { rows, series, heading: titles[0], unit: figure.dataset.unit };
}

// Returns where the plot may begin.
function drawLegend(svg, entries) {
  if (entries.length < 2) return 12;
  let x = 0;
  for (const [name, fill] of entries) {
    add(svg, "rect", { x, y: 9, width: 10, height: 10, rx: 2, fill: colour(fill) });
    write(svg, x + 15, 14, name);
    x += widthOf(name) + 32;
  }
  return LEGEND_HEIGHT;
}

const legendOf = (series) => series.map((name) => [name, name.toLowerCase()]);

function drawBars(svg, { rows, series }, width) {
  const thickness = series.length > 1 ? 12 : 16;
  const pitch = series.length * (thickness + 1) + 8;
  const top = drawLegend(svg, legendOf(series));
  const left = Math.min(largest(rows.map((row) => widthOf(row.label))) + 1, width * 0.5) + 10;
  const room = width - left - largest(rows.flatMap((row) => row.texts.map(widthOf))) - 8;
  const most = largest(rows.flatMap((row) => row.values)) || 1;
  rows.forEach((row, i) => {
    const first = top + i * pitch;
    const label = shortened(row.label, left - 10);
    write(svg, left - 10, first + (pitch - 9) / 2, label, "end", "ink");
    row.values.forEach((value, k) => {
      const y = first + k * (thickness + 1);
      const length = value > 0 ? Math.max((room * value) / most, 1.5) : 0;
      const fill = colour(series[k].toLowerCase());
      mark(svg, "rect", { x: left, y, width: length, height: thickness, rx: 2, fill }, row.tip);
      const tone = k === series.length - 1 ? "ink" : "muted";
      write(svg, left + length + 5, y + thickness / 2, row.texts[k], "start", tone)
        .setAttribute("font-size", FONT_SIZE - 1);
    });
  });
  return top + rows.length * pitch;
}

function drawRanking(svg, data, width) {
  if (data.rows.length <= MOST_RANKED) return drawBars(svg, data, width);
  const rest = data.rows.slice(MOST_RANKED - 1);
  const values = data.series.map((_, k) => rest.reduce((sum, row) => sum + (row.values[k] || 0), 0));
  const pooled = {
    label: `${rest.length} others`,
    values,
    texts: values.map((value) => (data.unit ? shown(value, data.unit) : value.toLocaleString("en"))),
    tip: rest.map((row) => row.label).join(", "),
  };
  return drawBars(svg, { ...data, rows: [...data.rows.slice(0, MOST_RANKED - 1), pooled] }, width);
}

// Draws a rule for each tick, from the bottom up, and returns the plot's edges.
function drawGrid(svg, labels, top, width, heading) {
  const plot = { left: largest(labels.map(widthOf)) + 9, right: width - 1, top: top + 12 };
  plot.bottom = plot.top + 190;
  labels.forEach((label, i) => {
    const y = plot.bottom - ((plot.bottom - plot.top) * i) / (labels.length - 1);
    add(svg, "line", { x1: plot.left, x2: plot.right, y1: y, y2: y, stroke: colour("line") });
    write(svg, plot.left - 8, y, label, "end");
  });
  write(svg, (plot.left + plot.right) / 2, plot.bottom + 34, heading, "middle");
  return plot;
}

function drawLines(svg, { rows, series, heading, unit }, width) {
  const most = (largest(rows.flatMap((row) => row.values)) || 1) * 1.05;
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power * 5 >= most * 0.999);
  const steps = Math.ceil(most / step);
  const labels = Array.from({ length: steps + 1 }, (_, i) => shown(i * step, unit));
  const plot = drawGrid(svg, labels, drawLegend(svg, legendOf(series)), width, heading);
  const slot = (plot.right - plot.left) / rows.length;
  const x = (i) => plot.left + slot * (i + 0.5);
  const y = (value) => plot.bottom - ((plot.bottom - plot.top) * value) / (steps * step);
  const stride = Math.ceil((largest(rows.map((row) => widthOf(row.label))) + 8) / slot);
  rows.forEach((row, i) => i % stride || write(svg, x(i), plot.bottom + 15, row.label, "middle"));
  const hasRoom = largest(rows.flatMap((row) => row.texts.map(widthOf))) < slot;
  series.forEach((name, k) => {
    const fill = colour(name.toLowerCase());
    const known = rows.map((row, i) => [row, x(i), y(row.values[k])]).filter(([, , at]) => !isNaN(at));
    const points = known.map(([, cx, cy]) => `${cx},${cy}`).join(" ");
    add(svg, "polyline", { points, fill: "none", stroke: fill, "stroke-width": 2 });
    for (const [row, cx, cy] of known) {
      mark(svg, "circle", { cx, cy, r: 4, fill }, row.tip);
      if (hasRoom && k === series.length - 1) {
        // On the side away from the reference's line, and beside the dot if the axis is near.
        const isBelow = row.values[0] > row.values[k];
        const fitsBeside = cx + 8 + widthOf(row.texts[k]) < width;
        const isBeside = isBelow && fitsBeside && cy > plot.bottom - 20;
        const at = isBeside ? [cx + 8, cy + 3] : [cx, cy + (isBelow ? 14 : -13)];
        const anchor = isBeside ? "start" : "middle";
        const halo = { stroke: colour("card"), "stroke-width": 3, "paint-order": "stroke" };
        write(add(svg, "g", halo), ...at, row.texts[k], anchor, "model");
      }
    }
  });
  return plot.bottom + 46;
}

// On a logarithmic scale, with a rule of its own at the bottom for no error at all.
function drawLayers(svg, { rows }, width) {
  const errors = rows.map((row) => row.values[0]).filter((error) => error > 0);
  const high = errors.length ? Math.floor(Math.log10(largest(errors))) + 1 : 0;
  const least = errors.length ? Math.floor(-Math.log10(largest(errors.map((e) => 1 / e)))) : -6;
  const stride = Math.ceil((high - least) / 6);
  const steps = Math.ceil((high - least) / stride);
  const low = high - steps * stride;
  const powers = Array.from({ length: steps + 1 }, (_, i) => low + i * stride);
  const labels = powers.map((power) => (Math.abs(power) < 4 ? `${Number(`1e${power}`)}` : `1e${power}`));
  const legend = [["Within budget", "model"], ["Beyond budget", "bad"]];
  const top = drawLegend(svg, rows.some((row) => row.isBad) ? legend : []);
  const plot = drawGrid(svg, ["0", ...labels], top, width, "Values, in the order computed");
  const slot = (plot.right - plot.left - 8) / rows.length;
  const x = (i) => plot.left + 4 + slot * (i + 0.5);
  const rules = (error) => (error > 0 ? 1 + (Math.log10(error) - low) / stride : 0);
  const y = (error) => plot.bottom - ((plot.bottom - plot.top) * rules(error)) / (steps + 1);
  // What differs in a way that no number expresses is shown at the top.
  const known = rows
    .map((row, i) => [row, x(i), isNaN(row.values[0]) ? plot.top : y(row.values[0])])
    .filter(([row]) => row.isBad || !isNaN(row.values[0]));
  const points = known.filter(([row]) => row.values[0] > 0).map(([, cx, cy]) => `${cx},${cy}`);
  add(svg, "polyline", { points: points.join(" "), fill: "none", stroke: colour("model"), opacity: 0.35 });
  const r = Math.max(1.75, Math.min(4, slot / 2));
  for (const [row, cx, cy] of known) {
    mark(svg, "circle", { cx, cy, r, fill: colour(row.isBad ? "bad" : "model") }, row.tip);
  }
  for (const i of new Set([0, 0.25, 0.5, 0.75, 1].map((at) => Math.round(at * (rows.length - 1))))) {
    write(svg, Math.min(x(i), width - widthOf(`${i + 1}`) / 2), plot.bottom + 15, `${i + 1}`, "middle");
  }
  return plot.bottom + 46;
}

// The error is on a logarithmic scale. What was only timed stands in a column of its own.
function drawTradeoff(svg, { rows }, width) {
  const most = largest(rows.map((row) => row.values[1])) * 1.1;
  const step = [0.25, 0.5, 1, 2, 5, 10].find((size) => size * 6 >= most) ?? Math.ceil(most / 6);
  const steps = Math.ceil(most / step);
  const labels = Array.from({ length: steps + 1 }, (_, i) => `${i * step}x`);
  const legend = [["Chosen", "good"], ["Others", "model"], ["Misses", "bad"]];
  const plot = drawGrid(svg, labels, drawLegend(svg, legend), width, "Budget used, with the margin");
  const ticks = ["\u22641%", "10%", "100%", "\u226510x"];
  if (rows.some((row) => isNaN(row.values[0]))) ticks.push("unjudged");
  const slot = (plot.right - plot.left) / ticks.length;
  const place = (used) => (isNaN(used) ? 4 : Math.min(3, Math.max(0, Math.log10(used) + 2)));
  const x = (at) => plot.left + slot * (at + 0.5);
  const y = (speed) => plot.bottom - ((plot.bottom - plot.top) * speed) / (steps * step);
  ticks.forEach((tick, i) => write(svg, x(i), plot.bottom + 15, tick, "middle"));
  const limit = { x1: x(2), x2: x(2), y1: plot.top, y2: plot.bottom };
  add(svg, "line", { ...limit, stroke: colour("bad"), "stroke-dasharray": "4 3" });
  for (const row of [...rows].sort((a, b) => a.isChosen - b.isChosen)) {
    const [cx, cy] = [x(place(row.values[0])), y(row.values[1])];
    const fill = colour(row.isChosen ? "good" : row.isBad ? "bad" : "model");
    mark(svg, "circle", { cx, cy, r: row.isChosen ? 6 : 4, fill, opacity: 0.85 }, row.tip);
    if (!row.isChosen) continue;
    const isLeft = cx > width / 2;
    const label = shortened(row.label, isLeft ? cx - plot.left : width - cx);
    write(svg, cx, cy + 16, label, isLeft ? "end" : "start", "good");
  }
  return plot.bottom + 46;
}

function chartOf(figure, width) {
  const kinds = { bars: drawBars, ranking: drawRanking, lines: drawLines, layers: drawLayers, tradeoff: drawTradeoff };
  const font = { "font-family": pageStyle.fontFamily, "font-size": FONT_SIZE };
  const svg = add(null, "svg", { ...font, role: "img", "aria-label": titleOf(figure) });
  const height = kinds[figure.dataset.chart](svg, read(figure), width);
  svg.setAttribute("width", width);
  svg.setAttribute("height", height);
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  return svg;
}

const titleOf = (figure) => figure.querySelector("figcaption").textContent;

// The picture has the title and a background, and is the same size on any screen.
async function savePicture(figure) {
  const [width, margin, header, scale] = [720, 20, 26, 2];
  const svg = chartOf(figure, width);
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
  await new Promise((resolve) => (image.onload = resolve));
  const canvas = document.createElement("canvas");
  canvas.width = (width + 2 * margin) * scale;
  canvas.height = (image.height + header + 2 * margin) * scale;
  const pen = canvas.getContext("2d");
  pen.fillStyle = colour("card");
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.scale(scale, scale);
  pen.fillStyle = colour("ink");
  pen.font = `600 16px ${pageStyle.fontFamily}`;
  pen.fillText(titleOf(figure), margin, margin + 14);
  pen.drawImage(image, margin, margin + header);
  const link = document.createElement("a");
  link.download = `${titleOf(figure).toLowerCase().replace(/\W+/g, "-")}.png`;
  link.href = canvas.toDataURL("image/png");
  link.click();
}

const figures = document.querySelectorAll("figure[data-chart]");

function drawAll() {
  for (const figure of figures) {
    const caption = figure.querySelector("figcaption");
    const chart = chartOf(figure, Math.max(caption.clientWidth, 240));
    figure.querySelector("svg")?.remove();
    caption.after(chart);
  }
}

for (const figure of figures) {
  figure.querySelector("details").open = false;
  const button = figure.appendChild(document.createElement("button"));
  button.textContent = "Save PNG";
  button.setAttribute("aria-label", `Save as a picture: ${titleOf(figure)}`);
  button.addEventListener("click", () => savePicture(figure));
}
drawAll();
addEventListener("resize", drawAll);
matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", drawAll);
