// The player: the list of tests, the controls, and the chosen test's facts.

const LONGEST_FRAME = 0.1; // s; a hidden tab gets no frames, and must not skip ahead

const verdictBadge = (replay) => element("span", `badge ${replay.verdict}`, replay.verdictText);

function caption(replay) {
  const [reason, ...traceback] = replay.reason.split("\n");
  const title = element("b", "", replay.title ?? `Test ${replay.test}`);
  return [
    element("p", "", title, verdictBadge(replay), element("span", "", reason), element("small", "", replay.occurrence)),
    traceback.length > 0 && element("pre", "", traceback.join("\n")),
  ].filter(Boolean);
}

function factList(rows) {
  const row = ([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value));
  return element("dl", "values", ...rows.map(row));
}

function factsOf(replay) {
  const { declared, measures, samples, drawn } = replay.tables;
  const folder = replay.folder ?? data.folder;
  const table = (title, rows) => rows.length > 0 && element("div", "", element("h3", "", title), factList(rows));
  const tables = [table("Parameters", declared), table("Measures", measures), table("Coverage samples", samples)];
  const others = element("summary", "", `${drawn.length} more parameters, which the scenario leaves open or implies`);
  const kept = Math.min(...[replay, ...replay.plots[0].curves].map((own) => unpack(own.time).length));
  const thinned =
    `This trace of ${grouped(replay.samples)} samples is thinned: positions and readouts are approximate, ` +
    "but the plots keep their peaks and the measures are exact.";
  return [
    kept < replay.samples && element("p", "note", thinned),
    element("div", "tables", ...tables),
    folder && element("details", "", others, factList(drawn)),
    folder && commandLine("Replay it", "roadtest", "replay", folder, String(replay.test)),
  ].filter(Boolean);
}

class Player {
  constructor(replays) {
    this.replays = replays;
    this.entries = replays.map((replay, index) => {
      const entry = element("button", "", element("b", "", replay.title ?? `Test ${replay.test}`), verdictBadge(replay));
      entry.append(element("small", "", replay.gist));
      return Object.assign(entry, { title: replay.gist, onclick: () => this.open(index) });
    });
    if (replays.length > 1) byId("tests").append(...this.entries);
    byId("play").onclick = byId("scene").onclick = () => (this.frame ? this.pause() : this.play());
    byId("scrubber").oninput = ({ target }) => this.seek(target.valueAsNumber / target.max);
    byId("tracks").onpointerdown = byId("tracks").onpointermove = (event) => {
      const axis = event.buttons === 1 && event.target.closest(".timed")?.getBoundingClientRect();
      if (axis) this.seek((event.clientX - axis.left) / axis.width);
    };
    this.open(0);
    addEventListener("beforeprint", () => this.frame && this.seek(1));
    new ResizeObserver(() => this.show(this.time)).observe(byId("scene"));
  }

  open(index) {
    const replay = this.replays[index];
    this.entries.forEach((entry, own) => entry.setAttribute("aria-current", own === index));
    this.motion = new Motion(replay);
    this.views = [new Scene(byId("scene"), replay, this.motion), new Tracks(byId("tracks"), replay, this.motion)];
    byId("caption").replaceChildren(...caption(replay));
    byId("facts").replaceChildren(...factsOf(replay));
    byId("scrubber").max = this.motion.duration || 1;
    // Whoever asks for no animation gets the moment that tells most: the end.
    this.seek(1);
    if (!matchMedia("(prefers-reduced-motion: reduce)").matches) this.play();
  }

  watch(test) {
    this.open(this.replays.findIndex((replay) => replay.test === test));
    byId("player").scrollIntoView();
  }

  show(time) {
    this.time = clamp(time, 0, this.motion.duration);
    byId("scrubber").value = this.time;
    byId("clock").textContent = `${this.time.toFixed(2)} s`;
    for (const view of this.views) view.draw(this.time);
  }

  seek(share) {
    this.pause();
    // The scrubber rounds its value, and must still reach the very end, where a collision is marked.
    this.show(share > 0.9999 ? Infinity : share * this.motion.duration);
  }

  play() {
    if (this.time >= this.motion.duration) this.show(0);
    let before;
    const advance = (now) => {
      const passed = Math.min((now - (before ?? now)) / 1000, LONGEST_FRAME);
      before = now;
      this.show(this.time + passed * byId("rate").value);
      if (this.time < this.motion.duration) this.frame = requestAnimationFrame(advance);
      else this.pause();
    };
    this.frame = requestAnimationFrame(advance);
    byId("play").textContent = "Pause";
  }

  pause() {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    byId("play").textContent = "Play";
  }
}

const player = data.replays?.length ? new Player(data.replays) : null;
for (const button of document.querySelectorAll("[data-test]")) button.onclick = () => player.watch(Number(button.dataset.test));
