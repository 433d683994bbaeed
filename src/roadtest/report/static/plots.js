// What lies under the scrubber, on its time axis: the phases and the plots.

const MOST_READOUTS = 4;
const LEAST_RANGE = { "km/h": 10, "m/s²": 2 }; // so that rounding noise does not fill a plot

const track = (label, body) => element("div", "track", element("div", "label", ...label), body);

// Phases that overlap, as a phase and its parts do, get rows of their own.
function phaseTrack(replay, duration) {
  const rows = [];
  for (const { name, start, end } of replay.phases.filter((own) => own.start <= duration)) {
    const until = Math.min(end ?? duration, duration);
    const span = element("span", end === null ? "phase unfinished" : "phase", name);
    span.title = `${name}: ${start} s to ${end === null ? "the end of the test, unfinished" : `${end} s`}`;
    styled(span, { left: percent(start / duration), width: percent((until - start) / duration) });
    let row = rows.find((own) => own.until <= start);
    if (!row) rows.push((row = { view: element("div", "phases") }));
    row.until = until;
    row.view.append(span);
  }
  const views = rows.length ? rows.map((row) => row.view) : [element("small", "", "none found")];
  return track([element("b", "", "phases"), element("small", "", "as matched")], element("div", "timed", ...views));
}

function rangeOf(curves, unit) {
  const values = curves.flatMap((curve) => [...curve.values].filter(Number.isFinite));
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 0];
  const least = LEAST_RANGE[unit] ?? (high > low ? 0 : Math.abs(high) || 1);
  const step = roundStep(Math.max(high - low, least) / 8);
  const bottom = Math.floor(low / step + 1e-3) * step;
  return [bottom, Math.ceil(Math.max(high, bottom + least) / step - 1e-3) * step];
}

// The line breaks where a value is undefined; a value that stands alone is a dot.
function outline({ time, values }, duration, height) {
  const point = (value, index) => {
    if (!Number.isFinite(value)) return "";
    const place = `${(1000 * time[index]) / duration} ${height(value)}`;
    return Number.isFinite(values[index - 1]) ? `L${place}` : `M${place}h0`;
  };
  return Array.from(values, point).join("");
}

function plotTrack(plot, replay, motion, duration) {
  const curves = plot.curves.map(({ actor, ...packed }) => ({ actor, ...unpackAll(packed) }));
  const [low, high] = rangeOf(curves, plot.unit);
  const height = (value) => (100 * (high - value)) / (high - low);
  const chart = graphic("svg", { viewBox: "0 -6 1000 112", preserveAspectRatio: "none" });
  if (low < 0 && high > 0) chart.append(graphic("path", { d: `M0 ${height(0)}H1000`, class: "zero" }));
  // The actor in focus is drawn last, on top, and read out first.
  const rank = (curve) => motion.rank(curve.actor);
  for (const curve of curves.sort((one, other) => rank(one) - rank(other) || other.actor - one.actor)) {
    const stroke = actorColour(replay, curve.actor);
    chart.append(graphic("path", { d: outline(curve, duration, height), stroke, opacity: rank(curve) ? 1 : 0.25 }));
  }
  const readouts = curves.reverse().slice(0, MOST_READOUTS).map((curve) => {
    const swatch = styled(element("i"), { background: actorColour(replay, curve.actor) });
    const [name, value] = [element("span", "", replay.actors[curve.actor].actor), element("b")];
    return { curve, value, view: element("div", "readout", swatch, name, value) };
  });
  const title = element("div", "", element("b", "", plot.name), " ", element("small", "", plot.unit));
  const ends = [element("small", "high", figure(high)), element("small", "low", figure(low))];
  return {
    view: track([title, ...readouts.map((own) => own.view)], element("div", "timed plot", chart, ...ends)),
    show(time) {
      for (const { curve, value } of readouts) {
        const now = curve.values[locate(curve.time, time)[0]];
        const physical = plot.unit in LEAST_RANGE && Number.isFinite(now);
        value.textContent = physical ? (Math.round(10 * now) / 10 + 0).toFixed(1) : figure(now);
      }
    },
  };
}

function timeAxis(duration) {
  const step = roundStep(duration / 7);
  const tick = (_, index) =>
    styled(element("small", "", `${figure(index * step)} s`), { left: percent((index * step) / duration) });
  return track([], element("div", "ticks", ...Array.from({ length: Math.floor(duration / step) + 1 }, tick)));
}

class Tracks {
  constructor(container, replay, motion) {
    this.container = container;
    this.duration = motion.duration || 1;
    this.plots = replay.plots.map((plot) => plotTrack(plot, replay, motion, this.duration));
    const views = this.plots.map((plot) => plot.view);
    const courses = courseTracks(replay, this.duration);
    this.plots.push(...courses.tracks);
    const phases = replay.phases ? [phaseTrack(replay, this.duration)] : [];
    container.replaceChildren(...phases, ...views, ...courses.views, timeAxis(this.duration), ...courses.more);
  }

  draw(time) {
    this.container.style.setProperty("--now", percent(time / this.duration));
    for (const plot of this.plots) plot.show(time);
  }
}
