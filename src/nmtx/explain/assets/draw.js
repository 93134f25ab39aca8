// Pictures of matrices, attention and search. Text enters the page only as text nodes.

const FONT = getComputedStyle(document.body).fontFamily;
const BLUE = [36, 86, 200], ORANGE = [217, 84, 15];
const WIDE = /^[\u2e80-\u9fff\uac00-\ud7a3\uff00-\uffef]+$/; // Written down a column, not on its side.
const ruler = document.createElement("canvas").getContext("2d");

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(9).filter((child) => child));
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const range = (count) => [...Array(count).keys()];
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const brief = (text) => ([...text].length > 14 ? [...text].slice(0, 13).join("") + "…" : text);

function widest(texts, size) {
  ruler.font = `${size}px ${FONT}`;
  return Math.ceil(Math.max(0, ...texts.map((text) => ruler.measureText(brief(text)).width)));
}

function fromHalf(bits) {
  const exponent = (bits >> 10) & 31, fraction = (bits & 1023) / 1024;
  const size = exponent === 31 ? Infinity : exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14;
  return bits & 32768 ? -size : size;
}

// A stored tensor as rows of numbers. Of one with three dimensions, one head.
function rowsOf(tensor, head = 0) {
  tensor.bytes ??= atob(tensor.half);
  const [rows, columns] = tensor.shape.slice(-2), bytes = tensor.bytes;
  return range(rows).map((row) => range(columns).map((column) => {
    const place = 2 * ((head * rows + row) * columns + column);
    return fromHalf(bytes.charCodeAt(place) | (bytes.charCodeAt(place + 1) << 8));
  }));
}

function showTip(event, text) {
  const tip = document.getElementById("tip");
  tip.hidden = !text;
  tip.textContent = text;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${event.clientY + 16}px`;
}

const figure = (title, note, picture) =>
  html("figure", {}, html("figcaption", {}, title, html("small", {}, note)), picture);

// A heat map with a row for each token. With `columns` it is a table of tokens against tokens.
function matrix(title, values, rows, { columns, width = 210, top: fixedTop, heads = 1 } = {}) {
  const count = values[0].length, many = Math.max(rows.length, columns?.length ?? 0);
  const height = columns ? (many <= 8 ? 38 : many <= 16 ? 22 : 15) : rows.length <= 12 ? 24 : 15;
  const size = height > 20 ? 14 : 12.5, cell = columns ? height : width / count;
  const upright = columns && widest(columns, size) < cell;
  const left = widest(rows, size) + 8, above = upright ? 22 : columns ? widest(columns, size) + 8 : 0;
  const box = [left + cell * count, above + height * rows.length];
  const canvas = html("canvas", { role: "img", "aria-label": title }), pen = canvas.getContext("2d");
  const sharpness = Math.max(2, devicePixelRatio);
  [canvas.width, canvas.height] = box.map((side) => Math.ceil(side * sharpness));
  canvas.style.width = `${canvas.width / sharpness}px`;
  pen.scale(sharpness, sharpness);

  // A few outliers would wash the rest out.
  const sizes = values.flat().filter((value) => value && isFinite(value)).map(Math.abs).sort((a, b) => a - b);
  const top = fixedTop ?? sizes[Math.floor(sizes.length * 0.97)] ?? 1, gap = columns ? 1 : 0;
  pen.textBaseline = "middle";
  values.forEach((row, y) => row.forEach((value, x) => {
    const strength = Math.min(1, Math.abs(value) / top) ** 0.8, masked = !isFinite(value);
    const colour = (value < 0 ? ORANGE : BLUE).map((part) => Math.round(247 + (part - 247) * strength));
    pen.fillStyle = masked ? "#d9dde4" : `rgb(${colour})`;
    pen.fillRect(left + x * cell, above + y * height, cell - gap + (columns ? 0 : 0.3), height - 1);
    if (columns && height > 30) {
      Object.assign(pen, { font: `11px ${FONT}`, textAlign: "center" });
      pen.fillStyle = strength > 0.6 && !masked ? "#fff" : "#1c2433";
      const digits = Number.isInteger(value) ? 0 : Math.abs(value) < 10 ? 2 : 1;
      pen.fillText(masked ? "−∞" : value.toFixed(digits), left + (x + 0.5) * cell, above + (y + 0.5) * height);
    }
  }));
  Object.assign(pen, { font: `${size}px ${FONT}`, fillStyle: "#1c2433", textAlign: "right" });
  for (let head = 1; head < heads; head++) pen.fillRect(left + (width * head) / heads - 0.75, 0, 1.5, box[1] - 1);
  rows.forEach((text, y) => pen.fillText(brief(text), left - 6, above + (y + 0.5) * height));
  columns?.forEach((text, x) => {
    pen.save();
    pen.translate(left + (x + 0.5) * cell, above - 5);
    pen.textAlign = "center";
    if (upright) pen.fillText(text, 0, -5);
    else if (WIDE.test(text)) [...brief(text)].reverse().forEach((sign, y) => pen.fillText(sign, 0, -5 - y * size));
    else {
      pen.rotate(-Math.PI / 2);
      pen.textAlign = "left";
      pen.fillText(brief(text), 0, 0);
    }
    pen.restore();
  });
  canvas.onmouseleave = (event) => showTip(event, "");
  canvas.onmousemove = (event) => {
    const x = Math.floor((event.offsetX - left) / cell), y = Math.floor((event.offsetY - above) / height);
    const value = values[y]?.[x], place = columns ? `→ ${columns[x]}` : `[${x}]`;
    showTip(event, value === undefined ? "" : `${rows[y]} ${place}   ${isFinite(value) ? value.toFixed(3) : "−∞"}`);
  };
  return figure(title, `${rows.length} × ${count}`, canvas);
}

// Tokens on the left look at tokens on the right, as in BertViz (Vig, 2019).
function looks(weights, rows, columns) {
  const step = Math.max(rows.length, columns.length) > 16 ? 20 : 28, y = (index) => (index + 0.5) * step;
  const left = widest(rows, 15) + 16, right = left + (step < 28 ? 480 : 150), wide = widest(columns, 15) + 16;
  const lines = weights.map((row, from) => svg("g", {}, row.map((weight, to) => weight > 0.01 &&
    svg("line", { x1: left, y1: y(from), x2: right, y2: y(to), "stroke-opacity": weight ** 0.8 }))));
  const token = (text, index, x, width, attributes) => svg("g", { class: "token", ...attributes },
    svg("rect", { x, y: index * step + 1, width, height: step - 2, rx: 4 }),
    svg("text", { x: x ? x + 8 : width - 8, y: y(index) + 5, "text-anchor": x ? "start" : "end" }, brief(text)));
  const targets = columns.map((text, index) => token(text, index, right, wide, {}));
  const shares = columns.map((_, index) => svg("text", { class: "share", x: right + wide + 6, y: y(index) + 5 }));
  const focus = (chosen) => () => {
    lines.forEach((group, index) => (group.style.display = chosen === null || index === chosen ? "" : "none"));
    sources.forEach((node, index) => (node.firstChild.style.fillOpacity = index === chosen ? 0.2 : 0));
    targets.forEach((node, index) => {
      const weight = weights[chosen]?.[index] ?? 0;
      node.firstChild.style.fillOpacity = 0.6 * weight;
      shares[index].textContent = weight >= 0.005 ? `${Math.round(100 * weight)}%` : "";
    });
  };
  const sources = rows.map((text, index) => token(text, index, 0, left, {
    class: "token looker", tabindex: 0,
    mouseenter: focus(index), focus: focus(index), mouseleave: focus(null), blur: focus(null),
  }));
  const size = { class: "looks", width: right + wide + 50, height: step * Math.max(rows.length, columns.length) };
  return figure("Where each token looks", "hover over one on the left", svg("svg", size, lines, sources, targets, shares));
}

// Each step of the search is a column, with the likeliest hypothesis on top.
function trees(beam, greedy) {
  const widths = [], lane = 46;
  const placed = [beam, greedy].map((nodes) => {
    const filled = [], places = [];
    for (const node of nodes) {
      const column = node.parent < 0 ? 0 : places[node.parent].column + 1;
      places.push({ node, column, row: (filled[column] = (filled[column] ?? -1) + 1) });
      widths[column] = Math.max(widths[column] ?? 46, widest([node.piece.text], 14) + 18);
    }
    return places;
  });
  const x = (column) => 1 + widths.slice(0, column).reduce((sum, width) => sum + width + 26, 0);
  const draw = (places, name, kind, top) => svg("g", { class: kind },
    svg("text", { class: "name", x: 1, y: top - 10 }, name),
    places.map(({ node, column, row }) => {
      const y = top + row * lane, from = places[node.parent], middle = x(column) + widths[column] / 2;
      const [x1, y1] = from ? [x(column) - 26, top + from.row * lane + 19] : [];
      const chosen = node.chosen ? "chosen" : "";
      return [
        from && svg("path", { class: chosen, d: `M${x1} ${y1}C${x1 + 14} ${y1} ${x1 + 12} ${y + 19} ${x1 + 26} ${y + 19}` }),
        svg("g", { class: chosen },
          svg("rect", { x: x(column), y, width: widths[column], height: 38, rx: node.finished ? 19 : 6 }),
          svg("text", { x: middle, y: y + 17 }, brief(node.piece.text)),
          svg("text", { class: "total", x: middle, y: y + 32 }, node.total.toFixed(2))),
      ];
    }));
  const below = 28 + lane * (1 + Math.max(...placed[0].map((place) => place.row))) + 34;
  return html("figure", {}, svg("svg", { class: "tree", width: x(widths.length), height: below + lane },
    draw(placed[0], "Beam search", "beam", 28), draw(placed[1], "Greedy search", "greedy", below)));
}

function bar(share, label, kind = "") {
  const inner = html("i", {});
  inner.style.width = percent(Math.min(1, share));
  return [html("span", { class: `bar ${kind}` }, inner), label];
}

const table = (headings, rows) => html("div", { class: "table" }, html("table", {},
  html("tr", {}, headings.map((heading) => html("th", {}, heading))),
  rows.map((cells) => html("tr", {}, cells.map((cell) => html("td", {}, cell))))));

// `_x` and `^x` set a word low or high. Only the page's own formulas come here.
const formula = (text) => html("div", { class: "formula" }, text.split(/([_^]\{[^}]*\})/).map((part, index) =>
  index % 2 ? html(part[0] === "_" ? "sub" : "sup", {}, part.slice(2, -1)) : part));
