// The view from above. The camera turns with the road, so that travel is always from left to right.

const EGO_COLOUR = "#2b7de9";
const OTHER_COLOURS = ["#ee8a12", "#1fae8b", "#b877e0", "#c9ab1c", "#e871a2", "#93a4b5"];
const PAINT = { verge: "#e3e9de", sidewalk: "#cfd2cd", asphalt: "#454b54", line: "#eef0f2", ink: "#1b2430", crash: "#d92d20" };
const SIGNS = { stop: [8, PAINT.crash], yield: [3, PAINT.crash], light: [4, PAINT.ink] }; // corners and colour
const DASHES = [3, 6]; // m of paint and of gap
const LABEL_HEIGHT = 18;

function actorColour(replay, actor) {
  if (actor === replay.ego) return EGO_COLOUR;
  return OTHER_COLOURS[(actor - (replay.ego !== null && actor > replay.ego)) % OTHER_COLOURS.length];
}

function pathOf(polylines) {
  const path = new Path2D();
  for (const points of polylines.map(unpack)) {
    path.moveTo(points[0], points[1]);
    for (let index = 2; index < points.length; index += 2) path.lineTo(points[index], points[index + 1]);
  }
  return path;
}

class Scene {
  constructor(canvas, replay, motion) {
    Object.assign(this, { canvas, replay, motion, pen: canvas.getContext("2d") });
    this.road = Object.fromEntries(Object.entries(replay.road).map(([kind, lines]) => [kind, pathOf(lines)]));
  }

  draw(time) {
    const { canvas, pen, motion } = this;
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    const [width, height] = [this.width, this.height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const camera = motion.camera(time, this.width, this.height);
    this.view = new DOMMatrix()
      .translate(this.width / 2, this.height / 2)
      .scale(camera.scale, -camera.scale)
      .rotate((-camera.direction * 180) / Math.PI)
      .translate(-camera.x, -camera.y);
    const screen = new DOMMatrix().scale(devicePixelRatio);
    const poses = motion.actors.map((_, actor) => motion.pose(actor, time));
    const crashed = motion.impact && time >= motion.duration;

    pen.setTransform(screen);
    pen.fillStyle = PAINT.verge;
    pen.fillRect(0, 0, this.width, this.height);
    pen.setTransform(screen.multiply(this.view));
    this.drawRoad(camera.scale);
    for (const actor of motion.companions) this.drawTrail(actor, time);
    poses.forEach((pose, actor) => this.drawActor(pose, actor, crashed && motion.impact.actors.includes(actor)));
    pen.setTransform(screen);
    pen.font = "600 11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    pen.textAlign = "center";
    this.drawRuler(camera);
    this.labels = [];
    if (crashed) this.drawImpact();
    this.drawNames(poses, camera.scale);
  }

  drawRoad(scale) {
    const { pen, road } = this;
    pen.fillStyle = PAINT.sidewalk;
    pen.fill(road.sidewalks);
    pen.fillStyle = PAINT.asphalt;
    pen.fill(road.surfaces);
    pen.fillStyle = `${PAINT.line}50`;
    pen.fill(road.crossings);
    pen.strokeStyle = PAINT.line;
    pen.lineWidth = Math.max(0.15, 1 / scale);
    pen.stroke(road.solid);
    pen.setLineDash(DASHES);
    pen.stroke(road.dashed);
    pen.setLineDash([]);
    pen.lineWidth = 0.45;
    pen.stroke(road.stop_lines);
    for (const [kind, x, y] of this.replay.signs.filter(([kind]) => kind in SIGNS)) {
      const [corners, colour] = SIGNS[kind];
      pen.beginPath();
      for (let corner = 0; corner < corners; corner++) {
        const angle = ((corner + 0.5) * 2 * Math.PI) / corners;
        pen.lineTo(x + Math.cos(angle), y + Math.sin(angle));
      }
      pen.fillStyle = colour;
      pen.fill();
    }
  }

  // Where the actor was in the last two seconds: its length shows speed, and its bend a lane change.
  drawTrail(actor, time) {
    const { pen } = this;
    pen.beginPath();
    for (let ago = 0; ago <= 2; ago += 0.1) {
      const { x, y } = this.motion.pose(actor, time - ago);
      pen.lineTo(x, y);
    }
    pen.strokeStyle = `${actorColour(this.replay, actor)}80`;
    pen.lineWidth = 0.3;
    pen.stroke();
  }

  drawActor({ x, y, heading, length, width, category }, actor, crashed) {
    const { pen } = this;
    pen.save();
    pen.translate(x, y);
    pen.rotate(heading);
    pen.beginPath();
    pen.roundRect(-length / 2, -width / 2, length, width, category === "pedestrian" ? 0.3 : 0.2);
    pen.fillStyle = actorColour(this.replay, actor);
    if (actor === this.replay.ghost) {
      Object.assign(pen, { strokeStyle: pen.fillStyle, lineWidth: 0.25 }).stroke();
      return pen.restore();
    }
    pen.fill();
    pen.lineWidth = Math.min(0.14, length / 8);
    pen.strokeStyle = crashed ? PAINT.crash : actor === this.replay.ego ? "#fff" : PAINT.ink;
    pen.stroke();
    if (category === "pedestrian") {
      pen.beginPath();
      pen.arc(0, 0, 0.9, 0, 2 * Math.PI);
      Object.assign(pen, { strokeStyle: pen.fillStyle, lineWidth: 0.2 }).stroke();
    }
    // The windscreen shows which way it faces.
    pen.fillStyle = `${PAINT.ink}b0`;
    if (length > 3 && category !== "object") pen.fillRect(length > 6.5 ? length / 2 - 1 : length * 0.1, -width * 0.38, 0.6, width * 0.76);
    pen.restore();
  }

  // The scenario's own s. It gives the scale, and shows motion on a road without dashes too.
  drawRuler({ along, scale, direction }) {
    const { pen, width, height } = this;
    const [step, half] = [roundStep(80 / scale), width / scale / 2];
    pen.fillStyle = "#f3f5f8";
    pen.fillRect(0, height - LABEL_HEIGHT, width, LABEL_HEIGHT);
    pen.fillStyle = "#5b6675";
    for (let mark = Math.floor((along - half) / step); mark * step < along + half + step; mark++) {
      const place = this.motion.railAt(mark * step);
      if (Math.abs(turnBetween(direction, place.direction)) > 0.7) continue;
      const { x } = this.view.transformPoint(place);
      pen.fillRect(x - 0.5, height - LABEL_HEIGHT, 1, 4);
      const text = `${grouped(mark * step || 0)} m`;
      const half = pen.measureText(text).width / 2;
      if (x > half && x < pen.canvas.clientWidth - half) pen.fillText(text, x, height - 7);
    }
  }

  drawImpact() {
    const { pen } = this;
    const { x, y } = this.view.transformPoint(this.motion.impact);
    pen.beginPath();
    for (let point = 0; point < 16; point++) {
      const [radius, angle] = [point % 2 ? 4.5 : 11, (point * Math.PI) / 8];
      pen.lineTo(x + radius * Math.cos(angle), y + radius * Math.sin(angle));
    }
    pen.closePath();
    Object.assign(pen, { fillStyle: PAINT.crash, strokeStyle: "#fff", lineWidth: 1.5 });
    pen.fill();
    pen.stroke();
    this.drawLabel(`Collision: ${this.replay.gist}`, x, [16], PAINT.crash, "#fff");
  }

  drawNames(poses, scale) {
    const { motion, replay } = this;
    const centres = poses.map((pose) => this.view.transformPoint(pose));
    this.labels.push(...centres.map(({ x, y }, actor) => ({ x, y, width: poses[actor].length * scale })));
    for (const actor of [...poses.keys()].sort((one, other) => motion.rank(other) - motion.rank(one))) {
      const [pose, { x, y }] = [poses[actor], centres[actor]];
      const name = actor === replay.ego && pose.actor !== "ego" ? `${pose.actor} (ego)` : pose.actor;
      const own = poses[motion.focus];
      const [ahead, apart] = [pose.along > own.along, Math.hypot(pose.x - own.x, pose.y - own.y).toFixed(0)];
      const inView = x > 0 && x < this.width && y > 0 && y < this.height;
      if (!inView && !motion.rank(actor)) continue;
      const away = ahead ? `${name} ${apart} m ▸` : `◂ ${name} ${apart} m`;
      const offset = ((pose.width * scale) / 2 + 16) * (actor === motion.focus ? 1 : -1);
      const heights = (motion.rank(actor) ? [1, -1, 2, -2] : [1]).map((factor) => y + factor * offset);
      const text = inView ? `${name} · ${pose.speed.toFixed(0)} km/h` : away;
      this.drawLabel(text, x, heights, actorColour(replay, actor), actor === replay.ego ? "#fff" : PAINT.ink);
    }
  }

  // At the first of the heights where it hides no actor and no other label.
  drawLabel(text, wanted, heights, background, ink) {
    const { pen } = this;
    const width = Math.min(pen.measureText(text).width + 12, this.width - 8);
    const x = clamp(wanted, width / 2 + 4, this.width - width / 2 - 4);
    const clear = (y, other) =>
      Math.abs(other.x - x) > (other.width + width) / 2 || Math.abs(other.y - y) > LABEL_HEIGHT;
    const y = heights
      .map((height) => clamp(height, LABEL_HEIGHT / 2 + 2, this.height - 2 * LABEL_HEIGHT))
      .find((height) => this.labels.every((other) => clear(height, other)));
    if (y === undefined) return;
    this.labels.push({ x, y, width });
    pen.beginPath();
    pen.roundRect(x - width / 2, y - LABEL_HEIGHT / 2, width, LABEL_HEIGHT, 4);
    pen.fillStyle = background;
    pen.fill();
    pen.fillStyle = ink;
    pen.fillText(text, x, y + 0.5, width - 12);
  }
}
