// The feature table, with a checkbox for each feature. Names and reasons are only ever set as text.

import { createElement } from "./plot.js";

const createNote = (text) => createElement("span", { className: "fs-note" }, text);

function createGauge(value) {
  const fill = createElement("i", { className: "fs-ours", style: `width:${100 * value}%` });
  const track = createElement("span", { className: "fs-track fs-gauge" }, fill);
  return createElement("div", { className: "fs-share" }, track, `${Math.round(100 * value)}%`);
}

// [field, heading, caption, cell]. A null heading comes from the summary. An unmeasured field has no column.
const TABLE_COLUMNS = [
  ["worth", null, "lost without it", (row) => [
    row.importance,
    row.group_importance && createNote(`group ${row.group_importance}`),
  ]],
  ["q_value", null, "", (row) => [row.q]],
  ["frequency", "Frequency", "folds at this size", (row) => [createGauge(row.frequency)]],
  ["band", "Boruta", "hits in trials", (row) => [
    row.always_in ? createNote("forced ") : createElement("span", { className: `fs-band fs-band-${row.band}` }, row.band),
    createNote(`${row.hits} of ${row.trials}`),
  ]],
  ["boruta_frequency", "", "kept in folds", (row) => [createGauge(row.boruta_frequency)]],
  ["genetic_chose", "Genetic", "algorithm", (row) => [
    row.always_in ? createNote("forced") :
    row.genetic_chose ? createElement("span", { className: "fs-band fs-band-keep" }, "chosen") : createNote("left out"),
  ]],
  ["genetic_frequency", "", "chosen in folds", (row) => [createGauge(row.genetic_frequency)]],
  ["reason", null, "", (row) => [row.reason]],
];

function drawTable(box, { rows, headings }, onToggle) {
  const isMeasured = (field) => rows.some((row) => row[field] !== null);
  // Each method's own frequency is shown only if the recommended size has none.
  const columns = TABLE_COLUMNS.filter(([field]) => isMeasured(field) && !(field.endsWith("_frequency") && isMeasured("frequency")));
  const createHeading = (title, caption) => createElement("th", { scope: "col" }, createElement("div", {}, title), createNote(caption));
  const head = createElement("tr", {}, createHeading("Use", ""), ...columns.map(([field, title, caption]) => createHeading(title ?? headings[field], caption)));
  const lines = rows.map((row) => {
    const checkbox = createElement("input", { type: "checkbox", onchange: () => onToggle(row.column, checkbox.checked) });
    const name = createElement("th", { scope: "row" }, createElement("label", {}, checkbox, createElement("span", {}, row.name)));
    const cells = columns.map(([field, , , cell]) => createElement("td", { className: `fs-${field}-cell` }, ...cell(row)));
    return createElement("tr", { className: row.recommended ? "fs-recommended" : "" }, name, ...cells);
  });
  box.replaceChildren(createElement("table", {}, createElement("thead", {}, head), createElement("tbody", {}, ...lines)));
}

export default function ({ data, parentElement, setTriggerValue }) {
  const view = (parentElement.view ??= { box: createElement("div", { className: "fs-columns" }) });
  if (!view.box.isConnected) parentElement.append(view.box);
  // Every checkbox since the last reset is sent each time, so none is lost when quick clicks merge.
  if (view.version !== data.version) Object.assign(view, { version: data.version, states: new Map() });
  view.send = () => setTriggerValue("ticks", { version: view.version, states: [...view.states] });
  const signature = JSON.stringify(data.rows);
  const focused = [...view.box.querySelectorAll("input")].indexOf(document.activeElement);
  if (signature !== view.signature) {
    view.signature = signature;
    drawTable(view.box, data, (column, isOn) => {
      view.states.set(column, isOn);
      view.box.ariaBusy = "true";
      view.send();
    });
  }
  view.box.ariaBusy = String(data.rows.some((row) => view.states.get(row.column) === !row.recommended));
  view.box.querySelectorAll("input").forEach((checkbox, index) => {
    const { column, recommended, locked } = data.rows[index];
    Object.assign(checkbox, { checked: view.states.get(column) ?? recommended, disabled: locked });
    if (index === focused) checkbox.focus({ preventScroll: true });
  });
}
