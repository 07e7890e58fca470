"use strict";
// Draws the passages that pass the filters, a page at a time. Users' text only ever becomes a
// text node or an attribute's value.
const PAGE = 50;
const byId = (id) => document.getElementById(id);
const { labels, passages } = JSON.parse(byId("data").textContent);
let matches = [];

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const keyOf = (span) => `${span.start} ${span.end} ${span.label}`;

// Spans come by start, longest first. One that crosses the span before it is drawn in two parts.
function drawSpans(characters, spans, kinds, direction) {
  const line = element("p", "text");
  line.dir = direction;
  const cuts = new Set([0, characters.length, ...spans.flatMap((span) => [span.start, span.end])]);
  const open = [];
  const innermost = () => (open.length ? open.at(-1).node : line);
  const begin = (span) => {
    const node = element("mark", kinds.get(keyOf(span)) ?? "");
    node.title = span.score === undefined ? span.label : `${span.label} ${span.score.toFixed(2)}`;
    innermost().append(node);
    open.push({ span, node });
    node.style.paddingBlock = `${Math.max(7 - 2 * open.length, 0)}px`;
  };
  let next = 0;
  let previous = 0;
  for (const cut of [...cuts].sort((a, b) => a - b)) {
    innermost().append(characters.slice(previous, cut).join(""));
    const first = open.findIndex(({ span }) => span.end === cut);
    for (const { span, node } of first < 0 ? [] : open.splice(first)) {
      if (span.end === cut) node.dataset.label = span.label;
      else begin(span);
    }
    while (next < spans.length && spans[next].start === cut) begin(spans[next++]);
    previous = cut;
  }
  return line;
}

function describe(error, characters) {
  const mention = (span) => [
    element("bdi", "", characters.slice(span.start, span.end).join("")),
    " ",
    element("bdi", "label", span.label),
  ];
  const item = element("li", error.kind, element("b", "", error.kind), " ");
  if (error.gold) item.append(...mention(error.gold));
  if (error.gold && error.predicted) item.append(" was found as ");
  if (error.predicted) item.append(...mention(error.predicted), ` ${error.score.toFixed(2)}`);
  return item;
}

function drawPassage({ passage, errors }) {
  const characters = Array.from(passage.text); // offsets count code points
  const card = element("article", "", element("bdi", "place quiet", passage.place));
  for (const [side, title] of [["gold", "Gold"], ["predicted", "Model"]]) {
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
  const kinds = [...document.querySelectorAll("[name=kind]:checked")].map((box) => box.value);
  const label = labels[byId("label").selectedIndex - 1];
  const onlyConfident = byId("only-confident").checked;
  const query = byId("search").value.trim().toLowerCase();
  const passes = (error) =>
    kinds.includes(error.kind) &&
    (error.confident || !onlyConfident) &&
    (label === undefined || error.gold?.label === label || error.predicted?.label === label);
  matches = passages
    .filter(({ text, place }) => `${text}\n${place}`.toLowerCase().includes(query))
    .map((passage) => ({ passage, errors: passage.errors.filter(passes) }))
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

for (const label of labels) byId("label").append(new Option(label));
byId("filters").addEventListener("input", filter);
byId("more").addEventListener("click", showMore);
filter();
