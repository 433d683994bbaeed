// The page of a proof: its map over two parameters, and a cell's reach tube on the road.
const data = JSON.parse(document.getElementById("data").textContent);
const TONES = ["#17794a", "#c4271d", "#d9a441", "#dde2e8"];
const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const floats = (text) => new Float32Array(bytes(text).buffer);
const byId = (id) => document.getElementById(id);

function surface(section) {
  const canvas = section.querySelector("canvas");
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  return { pen, width, height };
}

function offer(select, names, chosen, redraw) {
  names.forEach((name, index) => select.add(new Option(name, index, false, index === chosen)));
  select.addEventListener("input", redraw);
}

function binned(axis, most) {
  const values = floats(axis.values);
  const low = values.reduce((a, b) => Math.min(a, b));
  const span = values.reduce((a, b) => Math.max(a, b)) - low + (axis.whole ? 1 : 1e-9);
  const count = axis.whole ? Math.min(span, most) : most;
  const grain = 10 ** Math.floor(Math.log10(span) - 2);
  const ticks = axis.whole && span <= 12
    ? Array.from({ length: span }, (_, at) => [(at + 0.5) / span, axis.members[low + at] ?? low + at])
    : [0, 0.25, 0.5, 0.75, 1].map((share) => [share, +(Math.round((low + share * span) / grain) * grain).toPrecision(3)]);
  const bins = values.map((value) => Math.min(Math.floor(((value - low) / span) * count + 1e-6), count - 1));
  return { bins, count, ticks, title: axis.unit ? `${axis.name} (${axis.unit})` : axis.name };
}

function drawMap() {
  const { pen, width, height } = surface(byId("proof-map"));
  const [x, y] = [binned(data.axes[byId("across").value], 40), binned(data.axes[byId("up").value], 20)];
  const counts = Array.from({ length: x.count * y.count }, () => [0, 0, 0, 0]);
  bytes(data.statuses).forEach((status, at) => counts[x.bins[at] * y.count + y.bins[at]][status]++);
  const [left, top, wide, high] = [70, 8, width - 90, height - 50];
  counts.forEach((own, at) => {
    const total = own.reduce((a, b) => a + b);
    const [tileWide, tileHigh] = [wide / x.count, high / y.count];
    let base = top + high - (at % y.count) * tileHigh;
    for (const status of total ? [0, 2, 1, 3] : []) {
      const part = (own[status] / total) * (tileHigh - 1);
      pen.fillStyle = TONES[status];
      pen.fillRect(left + Math.floor(at / y.count) * tileWide, (base -= part), tileWide - 1, part);
    }
  });
  Object.assign(pen, { fillStyle: "#1b2430", textAlign: "center", textBaseline: "middle" });
  for (const [share, text] of x.ticks) pen.fillText(text, left + share * wide, top + high + 12);
  pen.fillText(x.title, left + wide / 2, height - 10);
  pen.textAlign = "right";
  for (const [share, text] of y.ticks) pen.fillText(text, left - 6, top + high - share * high);
  pen.textAlign = "center";
  pen.rotate(-Math.PI / 2);
  pen.fillText(y.title, -(top + high / 2), 10);
}

function drawTube() {
  const { pen, width, height } = surface(byId("proof-tube"));
  const tube = data.tubes[byId("cell").value];
  const places = floats(tube.places);
  const actors = tube.actors.length;
  const boxes = Array.from({ length: places.length / 6 }, (_, at) => {
    const [x0, x1, y0, y1, first, last] = places.subarray(6 * at, 6 * at + 6);
    const [length, breadth] = tube.sizes[at % actors];
    const [cos, sin] = [Math.cos, Math.sin].map((of) => Math.max(Math.abs(of(first)), Math.abs(of(last))));
    const [dx, dy] = [(length * cos + breadth * sin) / 2, (length * sin + breadth * cos) / 2];
    return [x0 - dx, x1 + dx, y0 - dy, y1 + dy];
  });
  const [x0, x1, y0, y1] = [0, 1, 2, 3].map((side) =>
    boxes.reduce((end, box) => (side % 2 ? Math.max : Math.min)(end, box[side]), boxes[0][side]) + (side % 2 ? 6 : -6));
  const across = (x) => ((x - x0) / (x1 - x0)) * width;
  const up = (y) => height - 18 - ((y - y0) / (y1 - y0)) * (height - 18);
  pen.strokeStyle = "#8a94a2";
  for (const line of tube.lines.map(floats)) {
    pen.beginPath();
    for (let at = 0; at < line.length; at += 2) pen.lineTo(across(line[at]), up(line[at + 1]));
    pen.stroke();
  }
  byId("time").max = boxes.length / actors - 1;
  const now = +byId("time").value;
  const outline = (path, [left, right, bottom, top]) =>
    path.rect(across(left), up(top), across(right) - across(left), up(bottom) - up(top));
  for (const alpha of [0.15, 0.85]) {
    tube.actors.forEach((_, actor) => {
      const path = new Path2D();
      boxes.forEach((box, at) => at % actors === actor && (alpha < 0.5 || Math.floor(at / actors) === now) && outline(path, box));
      Object.assign(pen, { globalAlpha: alpha, fillStyle: actor === tube.ego ? "#1c64c4" : "#c4661d" });
      pen.fill(path);
    });
  }
  Object.assign(pen, { globalAlpha: 1, fillStyle: "#5b6675" });
  pen.fillText(`${Math.round(x1 - x0)} m by ${Math.round(y1 - y0)} m`, 0, height - 3);
  byId("backwards").hidden = !tube.backwards;
  byId("proof-tube").querySelector("output").textContent = `${(now * tube.dt).toFixed(2)} s`;
}

for (const bar of document.querySelectorAll("[data-share]")) bar.style.flexGrow = bar.dataset.share;
byId("proof-map").hidden = !data.axes.length;
byId("proof-tube").hidden = !data.tubes.length;
const names = data.axes.map((axis) => axis.name);
offer(byId("across"), names, 0, drawMap);
offer(byId("up"), names, Math.min(1, names.length - 1), drawMap);
offer(byId("cell"), data.tubes.map((tube) => tube.title), 0, drawTube);
byId("time").addEventListener("input", drawTube);
const drawAll = () => [data.axes.length && drawMap(), data.tubes.length && drawTube()];
addEventListener("resize", drawAll);
drawAll();
