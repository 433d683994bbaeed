// Drawing one frame, from above or in the image. Reference objects are filled, outputs are outlines.

const TONES = { tp: "#17794a", fn: "#c4271d", fp: "#d98300", ignored: "#8f98a3" };
const REGIONS = {
  "road": "#b4bcc6", "reference's view": "#7a3db8", "reference is blind": "#4a2470", "output's view": "#1c64c4",
  "relevant area": "#0e8f8f", "no-test area": "#6b5a3e", "range limit": "#1b2430",
};
const { frames, numbers, texts } = data;
const text = (name, row) => texts[name].names[texts[name].codes[row]];
const value = (name, row) => numbers[name]?.[row] ?? null;
const rowsOf = (frame) => Array.from({ length: frames.start[frame + 1] - frames.start[frame] }, (_, at) => frames.start[frame] + at);
const largest = (values) => values.reduce((most, own) => Math.max(most, own ?? 0), 1);
const imageSize = numbers.right ? [largest(numbers.right), largest(numbers.bottom)] : null;

function context(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  return { pen, width, height };
}

const turned = ([x, y], angle) => [x * Math.cos(angle) - y * Math.sin(angle), x * Math.sin(angle) + y * Math.cos(angle)];

// Functions from each frame of coordinates to the canvas. From above, the ego looks up.
function projection(view, frame, reach, centre, width, height) {
  if (view === "image") {
    const scale = Math.min(width / imageSize[0], height / imageSize[1]);
    return { image: ([x, y]) => [width / 2 + (x - imageSize[0] / 2) * scale, height / 2 + (y - imageSize[1] / 2) * scale] };
  }
  const scale = height / (2 * reach);
  const ego = ([ahead, left]) => [width / 2 - (left - centre[1]) * scale, height / 2 - (ahead - centre[0]) * scale];
  return { ego, world: (point) => ego(seenFromEgo(point, frame)) };
}

function seenFromEgo([x, y], frame) {
  return turned([x - frames.x[frame], y - frames.y[frame]], -frames.heading[frame]);
}

function trace(pen, points) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.closePath();
}

function sector({ range, opening, direction, position }) {
  const arc = Array.from({ length: 91 }, (_, step) => turned([range ?? 2000, 0], direction + opening * (step / 90 - 0.5)));
  return [...(opening < 6.28 ? [[0, 0]] : []), ...arc].map(([x, y]) => [x + position[0], y + position[1]]);
}

// The outline of a box begins with its front, whose middle points ahead.
function box(x, y, length, width, heading) {
  const nose = heading === null ? 0 : Math.min(0.25 * width, 0.2 * length);
  const [ahead, left] = [length / 2, width / 2];
  return [[ahead - nose, left], [ahead, 0], [ahead - nose, -left], [-ahead, -left], [-ahead, left]]
    .map((corner) => turned(corner, heading ?? 0))
    .map(([dx, dy]) => [x + dx, y + dy]);
}

function outline(row, project) {
  if (project.image) {
    const [left, top, right, bottom] = ["left", "top", "right", "bottom"].map((name) => value(name, row));
    return left === null ? null : [[left, top], [right, top], [right, bottom], [left, bottom]].map(project.image);
  }
  if (value("x", row) === null) return null;
  const size = ["length", "width"].map((name) => value(name, row) ?? 0.8);
  return box(value("x", row), value("y", row), ...size, value("heading", row)).map(project.world);
}

function drawScale(pen, project, reach) {
  [pen.strokeStyle, pen.fillStyle] = ["#dde2e8", "#5b6675"];
  if (project.image) {
    trace(pen, [[0, 0], [imageSize[0], 0], imageSize, [0, imageSize[1]]].map(project.image));
    pen.stroke();
  }
  if (!project.ego || !data.ego) return;
  for (let ring = 1, step = roundStep(reach / 3); ring * step <= 2.5 * reach; ring++) {
    trace(pen, sector({ range: ring * step, opening: 2 * Math.PI, direction: 0, position: [0, 0] }).map(project.ego));
    pen.stroke();
    pen.fillText(`${ring * step} m`, ...project.ego(turned([ring * step, 0], -1)));
  }
}

function drawGround(pen, project) {
  for (const region of data.regions.filter((own) => project[own.frame])) {
    trace(pen, (region.polygon ?? sector(region)).map(project[region.frame]));
    pen.strokeStyle = REGIONS[region.kind];
    pen.fillStyle = REGIONS[region.kind] + (region.kind === "range limit" ? "00" : /view|relevant/.test(region.kind) ? "0d" : "38");
    pen.setLineDash(region.kind === "range limit" || region.label ? [6, 4] : []);
    pen.lineWidth = 1.3;
    pen.fill();
    if (region.kind !== "road") pen.stroke();
    pen.fillStyle = REGIONS[region.kind];
    if (region.label) pen.fillText(region.label, ...project.ego([region.range, -1]));
  }
  pen.setLineDash([]);
  if (!project.ego || !data.ego) return;
  trace(pen, box(data.ego.ego_centre, 0, data.ego.ego_length, data.ego.ego_width, 0).map(project.ego));
  pen.fillStyle = "#1b2430";
  pen.fill();
}

function ring(pen, middle, radius, tone, width) {
  pen.beginPath();
  pen.arc(...middle, radius, 0, 2 * Math.PI);
  [pen.strokeStyle, pen.lineWidth] = [tone, width];
  pen.stroke();
}

// Returns where each object's middle has come to lie.
function drawFrame(canvas, view, frame, reach, centre, picked) {
  const { pen, width, height } = context(canvas);
  const project = projection(view, frame, reach, centre, width, height);
  drawScale(pen, project, reach);
  drawGround(pen, project);
  const layer = (row) => ["ignored", "tp", "fp", "fn"].indexOf(text("outcome", row));
  const places = new Map();
  for (const row of rowsOf(frame).sort((first, second) => layer(first) - layer(second))) {
    const points = outline(row, project);
    if (!points) continue;
    const tone = TONES[text("outcome", row)];
    const middle = [0, 1].map((axis) => (points[0][axis] + points.at(-2)[axis]) / 2);
    places.set(row, middle);
    trace(pen, points);
    [pen.strokeStyle, pen.fillStyle] = [tone, tone + (layer(row) === 3 && !project.image ? "cc" : "44")];
    pen.lineWidth = text("list", row) === "output" ? 1.8 : 0.5;
    if (text("list", row) === "reference") pen.fill();
    pen.stroke();
    // From above, a missed pedestrian would be a speck.
    const radius = Math.hypot(points[0][0] - middle[0], points[0][1] - middle[1]);
    if (radius < 5 && layer(row) >= 2) ring(pen, middle, 6, tone, 1);
    if (row === picked) ring(pen, middle, radius + 8, "#1c64c4", 2);
  }
  return places;
}

function drawErrors(canvas, counts, current) {
  const { pen, width, height } = context(canvas);
  const [step, most] = [width / counts.length, largest(counts.map((own) => own.fn + own.fp))];
  counts.forEach(({ fn, fp }, index) => {
    for (const [tone, from, size] of [[TONES.fn, 0, fn], [TONES.fp, fn, fp]]) {
      pen.fillStyle = tone;
      pen.fillRect(index * step, height * (1 - (from + size) / most), Math.max(step - 0.5, 1), (height * size) / most);
    }
  });
  pen.fillStyle = "#dde2e8";
  pen.fillRect(0, height - 1, width, 1);
  pen.fillStyle = "#1c64c4";
  pen.fillRect((current + 0.5) * step - 1, 0, 2, height);
}
