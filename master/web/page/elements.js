// Building blocks. Strings only ever become text nodes and attribute values, so no name or message can be markup.
"use strict";

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter((child) => child !== null && child !== false && child !== ""));
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const count = (number) => Math.round(number).toLocaleString("en-US");

const percent = (share) => `${Math.floor(100 * share)}%`;

function bytes(number) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, number)) / 3));
  return `${Number((number / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

function duration(seconds) {
  if (seconds > 0 && seconds < 0.001) return "under 1 ms";
  if (seconds < 60) return `${Number(seconds.toPrecision(2))} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const shortened = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

const fileName = (path) => path.slice(path.lastIndexOf("/") + 1);

const timeText = (time) => time.slice(0, -1);

const badge = (state) => html("span", { class: `badge ${state}` }, state);

const hint = (...children) => html("p", { class: "hint" }, children);

const section = (title, ...children) => html("section", {}, html("h2", {}, title), children);

const bar = (share, text) => html("span", { class: "bar" }, html("progress", { value: share }), text);

// Its `name` lets it keep its place when the page is drawn again.
const scroller = (name, child) => html("div", { class: "scroller", "data-name": name }, child);

function tiles(values) {
  const tile = ([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  return html("dl", { class: "tiles" }, Object.entries(values).map(tile));
}

// A column is [heading, a row's cell, optionally its class].
function table(name, rows, columns, whenEmpty) {
  if (rows.length === 0) return hint(whenEmpty);
  const line = (tag, content) =>
    html("tr", {}, columns.map((column) => html(tag, { class: column[2] ?? "" }, content(column))));
  const head = html("thead", {}, line("th", ([heading]) => heading));
  const body = html("tbody", {}, rows.map((row) => line("td", ([, cell]) => cell(row))));
  return scroller(name, html("table", { id: name }, head, body));
}
