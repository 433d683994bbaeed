// Coverage items: a strip, a histogram, grids, or for very many buckets a map with a dot for each.

const MOST_CELLS = 2000;
const MOST_CELLS_AT_ONCE = 200;
const MOST_ITEMS_AT_ONCE = 24;
const MOST_IN_STRIP = 200;
const HOLES_NAMED = 12;
const [HOLE_COLOUR, BARRED_COLOUR] = ["#c9524a", "#c9ced5"];

const sizeOf = (axes) => axes.reduce((size, axis) => size * axis.labels.length, 1);
const spaced = (name) => name.replaceAll("_", " ");
const brief = (hits) => (hits < 100000 ? grouped(hits) : compact(hits));

// The last axis runs fastest.
function bucketName(axes, index) {
  const name = (axis, place) => {
    const label = axis.labels[Math.floor(index / sizeOf(axes.slice(place + 1))) % axis.labels.length];
    return `${axis.name} ${label} ${axis.unit}`.trim();
  };
  return axes.map(name).join(", ");
}

function describeBucket(item, index) {
  const hits = item.hits[index];
  const hole = item.barred.has(index) ? ", unreachable" : hits < item.target ? ", a hole" : "";
  const parts = Object.entries(item.platforms ?? {}).map(([name, own]) => `\n${spaced(name)}: ${grouped(own[index])}`);
  return `${bucketName(item.axes, index)}: ${grouped(hits)} hit${hits === 1 ? "" : "s"}${hole}${parts.join("")}`;
}

const shade = (item, hits) => `hsl(208 70% ${mix(96, 62, hits / item.most)}%)`;

// A count for each platform, shaded against that platform's own most, so that a small one is not drowned.
function platformCounts(item, index) {
  item.peaks ??= Object.values(item.platforms).map((hits) => hits.reduce((most, own) => Math.max(most, own), 1));
  return Object.entries(item.platforms).map(([name, hits], place) => {
    const made = element("div", `count ${name}`, hits[index] ? brief(hits[index]) : "·");
    made.style.setProperty("--strength", hits[index] ? percent(mix(0.14, 0.6, hits[index] / item.peaks[place])) : "0%");
    return made;
  });
}

function cell(tag, item, index) {
  const hits = item.hits[index];
  const hole = hits < item.target;
  const made = element(tag, item.barred.has(index) ? "cell barred" : hole ? "cell hole" : "cell", element("span", "", brief(hits)));
  if (item.platforms && hits) made.replaceChildren(...platformCounts(item, index));
  else if (!hole) made.style.background = shade(item, hits);
  made.title = describeBucket(item, index);
  return made;
}

function bar(item, index) {
  const height = `${(48 * item.hits[index]) / item.most}px`;
  return element("div", "bar", brief(item.hits[index]), styled(element("i"), { height }));
}

function strip(item) {
  const bucket = (label, index) =>
    element("div", "", item.graded || item.platforms ? cell("div", item, index) : bar(item, index), element("small", "", label));
  const { labels } = item.axes[0];
  const width = clamp(6.5 * Math.max(...labels.map((label) => label.length)), 44, 140);
  const gridTemplateColumns = `repeat(auto-fit, minmax(${width}px, 1fr))`;
  return styled(element("div", "strip", ...labels.map(bucket)), { gridTemplateColumns });
}

// A grid of the last two axes for each bucket of the others.
function grids(item) {
  const [outer, [down, across]] = [item.axes.slice(0, -2), item.axes.slice(-2)];
  const grid = (_, panel) => {
    const width = percent(1 / across.labels.length);
    const heads = across.labels.map((label) => styled(element("th", "", label), { width }));
    const rows = down.labels.map((label, row) => {
      const first = (panel * down.labels.length + row) * across.labels.length;
      const cells = across.labels.map((_, column) => cell("td", item, first + column));
      return element("tr", "", element("th", "", label), ...cells);
    });
    const caption = outer.length && element("caption", "", bucketName(outer, panel));
    return element("table", "", caption, element("tr", "", element("td"), ...heads), ...rows);
  };
  return element(
    "div",
    "",
    element("p", "note", `↓ ${titleOf(down)}  → ${titleOf(across)}`),
    element("div", "grids", ...Array.from({ length: sizeOf(outer) }, grid)),
  );
}

// The first axes run down and the others across, split where that gives the best proportions.
function dotMap(item) {
  const { axes, hits } = item;
  const ideal = Math.ceil(Math.sqrt(2 * hits.length));
  const misfit = (split) => Math.abs(Math.log(sizeOf(axes.slice(split)) / ideal));
  const split = [...axes.keys()].sort((one, other) => misfit(one) - misfit(other))[0];
  const wraps = misfit(split) > Math.log(4);
  const width = wraps ? ideal : sizeOf(axes.slice(split));
  const canvas = Object.assign(element("canvas", "dots"), { width, height: Math.ceil(hits.length / width) });
  canvas.style.width = `${width * clamp(Math.floor(Math.min(900, innerWidth - 50) / Math.max(width, canvas.height)), 1, 12)}px`;
  const pen = canvas.getContext("2d");
  hits.forEach((own, index) => {
    pen.fillStyle = item.barred.has(index) ? BARRED_COLOUR : own < item.target ? HOLE_COLOUR : shade(item, own);
    pen.fillRect(index % width, Math.floor(index / width), 1, 1);
  });
  const readout = element("p", "note readout", "Point at a bucket to see its hits.");
  canvas.onpointermove = ({ offsetX, offsetY }) => {
    const place = (offset, shown, size) => clamp(Math.floor((offset / shown) * size), 0, size - 1);
    const row = place(offsetY, canvas.clientHeight, canvas.height);
    const index = row * width + place(offsetX, canvas.clientWidth, width);
    if (index < hits.length) readout.textContent = describeBucket(item, index);
  };
  const titles = (some) => some.map(titleOf).join(", then ");
  const layout = wraps
    ? `in reading order by ${titles(axes)}`
    : `↓ ${titles(axes.slice(0, split))}  → ${titles(axes.slice(split))}`;
  const key = `A dot for each bucket${item.graded ? ", red for a hole" : ""}: ${layout}`;
  const map = element("div", "grids", canvas);
  return element("div", "", element("p", "note", key), map, readout, item.holes && holesView(item));
}

// The values whose buckets are holes far more often than the others'.
function emptiest({ axes, hits }, holes) {
  const found = axes.flatMap((axis, place) => {
    const [stride, counts] = [sizeOf(axes.slice(place + 1)), axis.labels.map(() => 0)];
    for (const index of holes) counts[Math.floor(index / stride) % counts.length]++;
    return counts.map((count, index) => [(count * counts.length) / hits.length, bucketName([axis], index)]);
  });
  const usual = holes.length / hits.length;
  const marked = found.filter(([share]) => share > mix(usual, 1, 0.25)).sort(([one], [other]) => other - one);
  const named = marked.slice(0, 3).map(([share, name]) => `${name} (${shareText(share)} of its buckets)`);
  return axes.length > 1 && named.length > 0 && element("p", "emptiest", `Holes are commonest at ${named.join(", ")}.`);
}

function holesView(item) {
  const holes = [];
  item.hits.forEach((hits, index) => hits < item.target && !item.barred.has(index) && holes.push(index));
  const entries = holes.slice(0, HOLES_NAMED).map((index) => element("li", "", bucketName(item.axes, index)));
  const first = element("details", "", element("summary", "", "The first holes"), element("ul", "note", ...entries));
  return element("div", "", emptiest(item, holes), first);
}

function folded(title, view) {
  const made = element("details", "lazy", element("summary", "", title));
  made.addEventListener("toggle", () => made.append(view()), { once: true });
  return made;
}

// A large cross is a picture first, and a wall of numbers only for whoever asks.
function bucketsView(item) {
  item.most = item.hits.reduce((most, hits) => Math.max(most, hits), 1);
  const [size, crossed] = [item.hits.length, item.axes.length > 1];
  if (size > (crossed ? MOST_CELLS : MOST_IN_STRIP)) return dotMap(item);
  if (!crossed) return strip(item);
  if (size <= MOST_CELLS_AT_ONCE) return grids(item);
  return element("div", "", dotMap(item), folded(`The hits of all ${grouped(size)} buckets`, () => grids(item)));
}

function itemView(item, place) {
  item.barred = new Set(item.unreachable);
  const crossed = item.axes.length > 1;
  const heading = element(
    "h3",
    "",
    crossed ? item.name : titleOf({ ...item.axes[0], name: item.name }),
    element("span", "grade", item.grade),
    item.holes && element("span", "badge failed", item.holes),
    item.significant && element("span", "badge not_reached", "differs"),
    item.barred.size > 0 && element("span", "badge none", `${grouped(item.barred.size)} unreachable`),
  );
  const about = element("div", "", heading, item.text && element("p", "", item.text), element("p", "note", item.notes));
  for (const [name, hits] of Object.entries(item.platforms ?? {})) {
    const alone = item.graded ? `, ${item.alone[name]} on its own` : "";
    about.append(element("p", "note", element("i", `swatch ${name}`), `${spaced(name)}: ${grouped(total(hits))}${alone}`));
  }
  if (!item.hits) return element("article", "item", about, element("p", "note", "Its buckets do not fit on this page. The campaign's runs table has them."));
  return element("article", "item", about, place < MOST_ITEMS_AT_ONCE ? bucketsView(item) : folded("Its buckets", () => bucketsView(item)));
}

byId("items")?.append(...data.items.map(itemView));
