// The controls of the frame-by-frame view, and the list of each frame's objects.

const flagged = Object.fromEntries(Object.entries(data.flags).map(([name, rows]) => [name, new Set(rows)]));
const errors = frames.number.map((_, frame) => {
  const count = (outcome) => rowsOf(frame).filter((row) => text("outcome", row) === outcome).length;
  return { fn: count("fn"), fp: count("fp"), switched: rowsOf(frame).some((row) => flagged.id_switch?.has(row)) };
});
const sequences = new Map();
frames.sequence.forEach((sequence, frame) => (sequences.get(sequence) ?? sequences.set(sequence, []).get(sequence)).push(frame));
const state = { frames: [], at: 0, picked: null, centre: [0, 0], places: new Map(), timer: null };

function offer(id, choices, chosen) {
  byId(id).replaceChildren(...choices.map(([key, name]) => new Option(name, key, false, key === chosen)));
  byId(id).hidden = choices.length < 2 && id !== "sequence";
}

function entry(row) {
  const outcome = text("outcome", row);
  const measure = ["distance", "overlap"].find((name) => value(name, row) !== null);
  const facts = [
    text("partner", row) && `other: ${text("partner", row)}`,
    measure && `${measure} ${value(measure, row)}`,
    value("score", row) !== null && `score ${value("score", row)}`,
    flagged.id_switch?.has(row) && "ID SWITCH",
    flagged.rss_critical?.has(row) && "RSS-critical",
  ];
  const item = element(
    "li",
    `${outcome}${row === state.picked ? " picked" : ""}`,
    element("span", "badge", outcome === "ignored" ? outcome : outcome.toUpperCase()),
    element("b", "", `${text("class", row)} ${text("id", row)}`),
    ` (${text("list", row)})`,
    element("small", "", [`${text("item", row)}: ${text("reason", row)}`, ...facts.filter(Boolean)].join(" · ")),
  );
  item.addEventListener("click", () => show(state.at, row));
  return item;
}

function show(at, picked = null) {
  Object.assign(state, { at: clamp(at, 0, state.frames.length - 1), picked });
  const frame = state.frames[state.at];
  const since = frames.time[frame] === null ? "" : `, ${(frames.time[frame] - frames.time[state.frames[0]]).toFixed(2)} s`;
  byId("frame").value = state.at;
  byId("moment").textContent = `frame ${frames.number[frame]}${since}`;
  byId("zoom").hidden = byId("view").value === "image";
  const reach = Number(byId("zoom").value);
  const centre = data.ego ? [clamp(state.centre[0], -0.85 * reach, 0.85 * reach), 0] : state.centre;
  state.places = drawFrame(byId("picture"), byId("view").value, frame, reach, centre, picked);
  drawErrors(byId("errors"), state.frames.map((own) => errors[own]), state.at);
  const rank = (row) => (flagged.id_switch?.has(row) ? 2 : ["fn", "fp", "", "tp", "ignored"].indexOf(text("outcome", row)));
  const listed = rowsOf(frame).filter((row) => row === picked || text("outcome", row) !== "tp" || text("list", row) === "reference");
  byId("objects").replaceChildren(...listed.sort((first, second) => rank(first) - rank(second)).map(entry));
  if (!listed.length) byId("objects").append(element("li", "note", "This frame holds no object."));
  byId("objects").querySelector(".picked")?.scrollIntoView({ block: "nearest" });
}

// The view is fitted to the objects that count, and opens on the frame with the most errors.
function open(sequence) {
  state.frames = sequences.get(sequence);
  const seen = state.frames.flatMap((frame) =>
    rowsOf(frame)
      .filter((row) => value("x", row) !== null && text("outcome", row) !== "ignored")
      .map((row) => seenFromEgo([value("x", row), value("y", row)], frame)),
  );
  const spans = [0, 1].map((axis) => {
    const sorted = Float64Array.from(seen, (point) => point[axis]).sort();
    const ends = [0.01, 0.99].map((share) => sorted[Math.floor(share * sorted.length)] ?? 0);
    return data.ego ? [Math.min(ends[0], -5), Math.max(ends[1], 5)] : ends;
  });
  state.centre = spans.map(([low, high]) => (low + high) / 2);
  const fitted = Math.ceil(Math.max(0.6 * (spans[0][1] - spans[0][0]), 0.4 * (spans[1][1] - spans[1][0]), 10) / 5) * 5;
  const reaches = [...new Set([fitted, 15, 30, 60, 120, 250])].sort((first, second) => first - second);
  offer("zoom", reaches.map((reach) => [reach, `${2 * reach} m high`]), fitted);
  byId("frame").max = state.frames.length - 1;
  const totals = state.frames.map((frame) => errors[frame].fn + errors[frame].fp);
  show(Math.max(totals.indexOf(largest(totals)), 0));
}

function play(on) {
  clearInterval(state.timer);
  state.timer = on ? setInterval(() => (state.at + 1 < state.frames.length ? show(state.at + 1) : play(false)), 120) : null;
  byId("play").textContent = on ? "Pause" : "Play";
  if (on && state.at + 1 === state.frames.length) show(0);
}

function nextError() {
  const wrong = (frame) => errors[frame].fn || errors[frame].fp || errors[frame].switched;
  const later = state.frames.findIndex((frame, at) => at > state.at && wrong(frame));
  const at = later >= 0 ? later : state.frames.findIndex(wrong);
  if (at >= 0) show(at);
}

function pick({ offsetX, offsetY }) {
  const away = (row) => Math.hypot(state.places.get(row)[0] - offsetX, state.places.get(row)[1] - offsetY);
  const [nearest] = [...state.places.keys()].filter((row) => away(row) < 40).sort((first, second) => away(first) - away(second));
  show(state.at, nearest ?? null);
}

const key = (tone, name, filled) =>
  element("span", "", styled(element("i"), { borderColor: tone, background: filled ? `${tone}66` : "none" }), name);
byId("legend").append(
  key(TONES.tp, "found", true), key(TONES.tp, "its output"), key(TONES.fn, "missed (FN)", true),
  key(TONES.fp, "ghost (FP)"), key(TONES.ignored, "ignored", true),
  ...[...new Set(data.regions.map((region) => region.kind))].map((kind) => key(REGIONS[kind], kind)),
);
byId("held").textContent = frames.number.length < data.allFrames
  ? `the ${grouped(frames.number.length)} of ${grouped(data.allFrames)} frames with the most errors; objects.parquet has all`
  : "click an object for the reason of its outcome";
offer("view", data.views.map((view) => [view, view === "top" ? "From above" : "In the image"]), data.views[0]);
const wrongIn = (own) => own.reduce((sum, frame) => sum + errors[frame].fn + errors[frame].fp, 0);
const worstFirst = [...sequences].sort((first, second) => wrongIn(second[1]) - wrongIn(first[1]));
offer("sequence", worstFirst.map(([sequence, own]) => [sequence, `${data.sequences[sequence]} (${grouped(wrongIn(own))} errors)`]));

const listen = (id, event, action) => byId(id).addEventListener(event, action);
listen("sequence", "change", () => open(Number(byId("sequence").value)));
listen("frame", "input", () => show(Number(byId("frame").value)));
listen("back", "click", () => show(state.at - 1));
listen("forth", "click", () => show(state.at + 1));
listen("play", "click", () => play(state.timer === null));
listen("next-error", "click", nextError);
listen("picture", "click", pick);
listen("errors", "click", ({ offsetX }) => show(Math.floor((offsetX / byId("errors").clientWidth) * state.frames.length)));
for (const id of ["view", "zoom"]) listen(id, "change", () => show(state.at, state.picked));
addEventListener("resize", () => show(state.at, state.picked));
open(worstFirst[0][0]);
