"use strict";
// Draws the passages that pass the filters, a page at a time. Users' text only ever becomes a
// text node or an attribute's value.
const PAGE = 50;
const byId = (id) => document.getElementById(id);
const { labels, lists } = JSON.parse(byId("data").textContent);
const form = byId("filters");
const RIGHT_TO_LEFT = /[\p{sc=Hebr}\p{sc=Arab}\p{sc=Syrc}\p{sc=Thaa}\p{sc=Nkoo}\p{sc=Adlm}]/u;
let matches = [];

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const partsOf = (span) => span.parts ?? [span];
const keyOf = (span) => `${partsOf(span).map(({ start, end }) => [start, end])} ${span.label}`;
const scoreOf = ({ score }) => (score == null ? "" : ` ${score.toFixed(2)}`);

// A box takes the direction around it, so each run of words in the other one needs its own.
function opposedRuns(characters, direction) {
  const classes = characters.map((character) => {
    if (!/[\p{L}\p{M}]/u.test(character)) return /\d/.test(character) ? "0" : " ";
    return RIGHT_TO_LEFT.test(character) === (direction === "rtl") ? "=" : "x";
  });
  const dir = direction === "rtl" ? "ltr" : "rtl";
  const runs = classes.join("").matchAll(/x( *[x0])*/g);
  return Array.from(runs, (run) => ({ start: run.index, end: run.index + run[0].length, dir }));
}

// Each part of a discontinuous entity gets a box. Those of one entity have the same letter.
function asBoxes(marked) {
  let count = 0;
  return marked.flatMap((span) => {
    if (!span.parts) return [{ ...span, entity: span, caption: span.label }];
    const letter = String.fromCharCode(97 + (count % 26)).repeat(1 + count++ / 26);
    const caption = (i) => `${span.label} ${letter}${i + 1}/${span.parts.length}`;
    return span.parts.map((part, i) => ({ ...part, entity: span, caption: caption(i) }));
  });
}

// A span that crosses the one before it is drawn in two parts.
function drawSpans(characters, marked, kinds, direction) {
  const spans = [...opposedRuns(characters, direction), ...asBoxes(marked)];
  spans.sort((a, b) => a.start - b.start || b.end - a.end);
  const line = element("p", "text");
  line.dir = direction;
  const cuts = new Set([0, characters.length, ...spans.flatMap((span) => [span.start, span.end])]);
  const open = [];
  const innermost = () => (open.length ? open.at(-1).node : line);
  const begin = (span) => {
    const node = span.dir ? element("span", "") : element("mark", kinds.get(keyOf(span.entity)) ?? "");
    innermost().append(node);
    open.push({ span, node });
    if (span.dir) return void (node.dir = span.dir);
    node.title = span.entity.label + scoreOf(span.entity);
    node.classList.toggle("part", Boolean(span.entity.parts));
    const depth = open.filter((each) => !each.span.dir).length;
    node.style.paddingBlock = `${Math.max(7 - 2 * depth, 0)}px`;
  };
  let next = 0;
  let previous = 0;
  for (const cut of [...cuts].sort((a, b) => a - b)) {
    innermost().append(characters.slice(previous, cut).join(""));
    const first = open.findIndex(({ span }) => span.end === cut);
    for (const { span, node } of first < 0 ? [] : open.splice(first)) {
      if (span.end !== cut) begin(span);
      else if (!span.dir) node.dataset.label = span.caption;
    }
    while (next < spans.length && spans[next].start === cut) begin(spans[next++]);
    previous = cut;
  }
  return line;
}

function describe(error, characters) {
  const mention = (span) => [
    element("bdi", "", partsOf(span).map((x) => characters.slice(x.start, x.end).join("")).join(" … ")),
    " ",
    element("bdi", "label", span.label),
  ];
  const item = element("li", error.kind, element("b", "", error.kind), " ");
  if (error.gold) item.append(...mention(error.gold));
  if (error.gold && error.predicted) item.append(" was found as ");
  if (error.predicted) item.append(...mention(error.predicted), scoreOf(error));
  return item;
}

function drawPassage({ passage, errors }) {
  const characters = Array.from(passage.text); // offsets count code points
  const card = element("article", "", element("bdi", "place quiet", passage.place));
  const finder = byId("list")?.value === "fixed" ? "Other" : "Model";
  for (const [side, title] of [["gold", "Gold"], ["predicted", finder]]) {
    const kinds = new Map(passage.errors.filter((e) => e[side]).map((e) => [keyOf(e[side]), e.kind]));
    const line = drawSpans(characters, passage[side], kinds, passage.direction);
    line.classList.add(side);
    card.append(element("span", "side quiet", title), line);
  }
  const list = element("ul", "");
  for (const error of errors) list.append(describe(error, characters));
  card.append(list);
  return card;
}

function showMore() {
  const shown = byId("passages").childElementCount;
  byId("passages").append(...matches.slice(shown, shown + PAGE).map(drawPassage));
  byId("more").hidden = shown + PAGE >= matches.length;
}

function filter() {
  const boxes = [...form.elements.kind];
  const kinds = boxes.filter((box) => box.checked).map((box) => box.value);
  const label = labels[byId("label").selectedIndex - 1];
  const onlyConfident = byId("only-confident").checked;
  const query = byId("search").value.trim().toLowerCase();
  const passes = (error) =>
    (error.confident || !onlyConfident) &&
    (label === undefined || error.gold?.label === label || error.predicted?.label === label);
  const ofAnyKind = lists[byId("list")?.value ?? "errors"]
    .filter(({ text, place }) => `${text}\n${place}`.toLowerCase().includes(query))
    .map((passage) => ({ passage, errors: passage.errors.filter(passes) }));
  const every = ofAnyKind.flatMap(({ errors }) => errors);
  for (const box of boxes) {
    box.nextElementSibling.textContent = every.filter(({ kind }) => kind === box.value).length;
  }
  matches = ofAnyKind
    .map(({ passage, errors }) => ({ passage, errors: errors.filter((e) => kinds.includes(e.kind)) }))
    .filter(({ errors }) => errors.length);
  if (onlyConfident) {
    const surest = ({ errors }) => errors.reduce((most, error) => Math.max(most, error.score), 0);
    matches.sort((a, b) => surest(b) - surest(a));
  }
  const total = matches.reduce((sum, { errors }) => sum + errors.length, 0);
  byId("count").value = `Errors: ${total}. Passages: ${matches.length}.`;
  byId("passages").replaceChildren();
  showMore();
}

// The filters are kept in the history entry, since a browser would restore them unannounced.
const controls = [...form.querySelectorAll("input, select")];
const settingOf = (x) => (x.type === "checkbox" ? "checked" : x.options ? "selectedIndex" : "value");

function change() {
  filter();
  history.replaceState(controls.map((control) => control[settingOf(control)]), "");
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const number = (row) => Number(text(row).replaceAll(",", ""));
  const order = heading.cellIndex
    ? (a, b) => number(a) - number(b)
    : (a, b) => text(a).localeCompare(text(b), undefined, { numeric: true });
  body.append(...[...body.rows].sort((a, b) => sign * order(a, b)));
  for (const cell of heading.parentNode.cells) cell.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
}

for (const label of labels) byId("label").append(new Option(label));
if (history.state?.length === controls.length) {
  controls.forEach((control, i) => (control[settingOf(control)] = history.state[i]));
}
for (const heading of document.querySelectorAll(".sorts thead th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
form.addEventListener("input", change);
form.addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", () => (form.reset(), change()));
byId("more").addEventListener("click", showMore);
filter();
