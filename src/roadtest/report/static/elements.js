// The page's data, and elements made from it. Text only ever enters the page as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const mix = (from, to, share) => from + (to - from) * share;
const percent = (share) => `${100 * share}%`;
const grouped = new Intl.NumberFormat("en").format;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

// The Content-Security-Policy forbids style attributes, but not this.
function styled(made, style) {
  Object.assign(made.style, style);
  return made;
}

function graphic(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

// The least of 1, 2, 5, 10, 20, ... (or their tenths) that is at least `rough`.
function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
}

for (const bar of document.querySelectorAll("[data-share]")) bar.style.width = percent(bar.dataset.share);
for (const table of document.querySelectorAll("table.stacked")) {
  const heads = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  for (const cell of table.querySelectorAll("tbody td, tbody th")) if (heads[cell.cellIndex]) cell.dataset.head = heads[cell.cellIndex];
}
// What is folded away goes on paper too, unless it is only made when it is asked for.
for (const [event, open] of [["beforeprint", true], ["afterprint", false]]) {
  addEventListener(event, () => {
    for (const own of document.querySelectorAll(open ? "details:not([open], .lazy, #player *)" : "details.printed")) {
      own.open = own.classList.toggle("printed", open);
    }
  });
}
