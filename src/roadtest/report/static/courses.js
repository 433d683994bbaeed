// Each requirement's robustness over the time of a replay, with the moment and the part that decided it.

const ALWAYS_SHOWN = 2;

// 0 is always in view. A long tail is cut off at the edge, so that the approach to 0 stays readable.
function courseRange(values) {
  const finite = [...values].filter(Number.isFinite).sort((one, other) => one - other);
  const [least, most] = [Math.min(finite[0] ?? 0, 0), Math.max(finite.at(-1) ?? 0, 0)];
  const usual = Math.abs(finite[finite.length >> 2] ?? 0);
  const high = Math.min(most, Math.max(4 * usual, -4 * least) || most);
  const step = roundStep((high - least || 1) / 8);
  return [Math.floor(least / step) * step, Math.ceil(high / step) * step || step];
}

function courseTrack(course, duration) {
  const { time, values } = unpackAll(course.curve);
  const [low, high] = courseRange(values);
  const height = (value) => (100 * (high - value)) / (high - low);
  const line = outline({ time, values: values.map((value) => clamp(value, low, high)) }, duration, height);
  const chart = graphic("svg", { viewBox: "0 -6 1000 112", preserveAspectRatio: "none" });
  chart.append(graphic("rect", { x: 0, y: height(0), width: 1000, height: 106 - height(0), class: "below" }));
  chart.append(graphic("path", { d: `M0 ${height(0)}H1000`, class: "zero" }), graphic("path", { d: line, class: "course" }));
  // A replay may end at a collision, before the moment of least robustness.
  const mark = course.moment !== null && course.moment <= duration + 1e-4 && styled(element("i", "moment"), { left: percent(course.moment / duration) });
  const ends = [element("small", "high", figure(high)), element("small", "low", figure(low))];
  const value = element("b");
  const title = element("div", "", element("b", "", course.name));
  const readout = element("div", "readout", element("span", `badge ${course.tone}`, course.verdict), value);
  const finding = element("button", "finding", course.finding);
  Object.assign(finding, { disabled: course.moment === null, onclick: () => player.seek(course.moment / duration) });
  const body = element("div", course.tone, element("div", "timed plot", chart, mark, ...ends), finding);
  return {
    view: track([title, readout], body),
    show(now) {
      const own = values[locate(time, now + 1e-4)[0]];
      value.textContent = Math.abs(own) === Infinity ? `${own < 0 ? "-" : ""}∞` : withUnit(figure(own), course.unit);
    },
  };
}

// Those that were simply met are folded away, but for the first few.
function courseTracks({ requirements }, duration) {
  const drawn = requirements.filter((course) => course.curve);
  const tracks = drawn.map((course) => courseTrack(course, duration));
  const shown = Math.max(drawn.filter((course) => course.verdict !== "passed").length, ALWAYS_SHOWN);
  const rest = requirements.filter((course) => !course.curve).map((course) => element("p", "note", `${course.name}: ${course.finding}`));
  const folded = [...tracks.slice(shown).map((own) => own.view), ...rest];
  const summary = element("summary", "", `${folded.length} more requirement${folded.length === 1 ? "" : "s"}`);
  const views = tracks.slice(0, shown).map((own) => own.view);
  return { tracks, views, more: folded.length ? [element("details", "", summary, ...folded)] : [] };
}
