// The view of one job: its counts, a timeline of its tasks, and its plan as written and as optimised.
"use strict";

const BOX = { width: 184, height: 42, gapX: 22, gapY: 40 };
const MOST_BOXES = 500;
const SMALLEST_SCALE = 0.75; // A plan that is still too wide scrolls.
const TIMELINE = { width: 1100, labelWidth: 140, laneHeight: 20, gap: 10, axisHeight: 22 };

const HIDDEN_VIEW_NOTE =
  "This job reads a view. Its tasks are left out, and numbers that would tell what the view hides are shown as 0.";

const SPAN_KINDS = {
  first: "task",
  split: "split off another task",
  retry: "retry",
  speculation: "duplicate of a late task",
  reread: "read again",
  wasted: "failed, lost or discarded",
};

// Puts each activity as low as those that read it allow, which keeps edges short.
function placeInRows(boxes) {
  const waiting = new Map(boxes.map((box) => [box, box.inputs.length]));
  const order = boxes.filter((box) => box.inputs.length === 0);
  for (const box of order) {
    box.row = Math.max(0, ...box.inputs.map((input) => input.row + 1));
    for (const reader of box.readers) {
      waiting.set(reader, waiting.get(reader) - 1);
      if (waiting.get(reader) === 0) order.push(reader);
    }
  }
  for (const box of order.reverse()) {
    if (box.readers.length > 0) box.row = Math.min(...box.readers.map((reader) => reader.row)) - 1;
  }
}

// Of the readers that have it as their first input, the lowest goes on in its column, and the others branch off.
function heirOf(box) {
  return box.readers.filter((reader) => reader.inputs[0] === box).sort((a, b) => b.row - a.row)[0];
}

// A chain of heirs keeps one column: of those that are free from its first row on, the nearest to its input.
function placeInColumns(boxes) {
  const freeFromRow = [];
  for (const first of [...boxes].sort((a, b) => a.row - b.row)) {
    if (first.column !== undefined) continue;
    const distance = (column) => Math.abs(column - (first.inputs[0]?.column ?? 0));
    const free = [...freeFromRow.keys()].filter((column) => freeFromRow[column] <= first.row);
    const column = free.sort((a, b) => distance(a) - distance(b))[0] ?? freeFromRow.length;
    for (let box = first; box; box = heirOf(box)) {
      box.column = column;
      freeFromRow[column] = box.row + 2;
    }
  }
}

function layOut(activities) {
  const boxes = activities.map((activity) => ({ activity, readers: [] }));
  for (const box of boxes) {
    box.inputs = box.activity.inputs.map((id) => boxes[id]);
    for (const input of box.inputs) input.readers.push(box);
  }
  placeInRows(boxes);
  placeInColumns(boxes);
  for (const box of boxes) {
    box.x = 1 + box.column * (BOX.width + BOX.gapX);
    box.y = 1 + box.row * (BOX.height + BOX.gapY);
  }
  return boxes;
}

// Edges turn only between rows. One that skips rows runs in the gap beside its source, where there is no box.
function edgePath(from, to) {
  const [startX, startY] = [from.x + BOX.width / 2, from.y + BOX.height];
  const endX = to.x + BOX.width / 2 + 14 * to.inputs.indexOf(from) * Math.sign(from.column - to.column);
  const takesGap = to.row > from.row + 1 && heirOf(from) !== to;
  const runX = takesGap ? startX + ((BOX.width + BOX.gapX) / 2) * (to.column < from.column ? -1 : 1) : startX;
  // Below the count of rows.
  const turn = (fromX, toX, top) => `V${top + 13}C${fromX} ${top + 27} ${toX} ${top + 19} ${toX} ${top + 35}v5`;
  const detour = takesGap ? turn(startX, runX, startY) : "";
  return `M${startX} ${startY}${detour}${turn(runX, endX, to.y - BOX.gapY)}m-3 -4l3 4l3 -4`;
}

function boxShape({ activity, x, y }) {
  const { step, dataset, text, line, real_rows: rows, rows: estimate, real_seconds: seconds } = activity;
  const isEnd = step === "read" || step === "write";
  const facts = [`${dataset}, line ${line}`, `${step} ${text}`, `estimated rows: ${count(estimate)}`];
  if (rows !== undefined) facts.push(`rows: ${count(rows)}`, `time: ${duration(seconds)}`);
  const title = [svg("tspan", { class: "step" }, step), " ", shortened(dataset, Math.max(4, 23 - step.length))];
  const withoutStep = text.startsWith(`${step} `) ? text.slice(step.length + 1) : text;
  const detail = shortened(isEnd ? text.replace(/\S*\/(?=\S)/g, "") : withoutStep, 25);
  return svg(
    "g",
    { class: isEnd ? "box end" : "box", transform: `translate(${x} ${y})` },
    svg("title", {}, facts.join("\n")),
    svg("rect", { width: BOX.width, height: BOX.height, rx: 6 }),
    svg("text", { x: 8, y: 17 }, title),
    svg("text", { x: 8, y: 33, class: "code" }, detail),
  );
}

function rowsLabel({ activity, x, y }) {
  const isReal = activity.real_rows !== undefined;
  const place = { x: x + BOX.width / 2 + 6, y: y + BOX.height + 12, class: isReal ? "rows real" : "rows" };
  return svg("text", place, isReal ? count(activity.real_rows) : `~${count(activity.rows)}`);
}

function graph(name, activities) {
  if (activities.length > MOST_BOXES) return hint(`${count(activities.length)} activities are too many to draw.`);
  const boxes = layOut(activities);
  const edges = boxes.flatMap((to) => to.inputs.map((from) => svg("path", { class: "edge", d: edgePath(from, to) })));
  const width = Math.max(0, ...boxes.map((box) => box.x + BOX.width + BOX.gapX));
  const height = Math.max(0, ...boxes.map((box) => box.y + BOX.height + BOX.gapY));
  const shapes = [edges, boxes.map(boxShape), boxes.map(rowsLabel)];
  const drawing = svg("svg", { id: name, width, viewBox: `0 0 ${width} ${height}` }, shapes);
  drawing.style.minWidth = `${SMALLEST_SCALE * width}px`;
  return scroller(name, drawing);
}

function planSections(plan) {
  const cost = (nanoseconds) => `Estimated cost: ${duration(nanoseconds / 1e9)} of one core.`;
  const written = [hint(`${cost(plan.cost_as_written)} Rows are estimates.`), graph("as-written", plan.as_written)];
  const optimised = [hint(`${cost(plan.cost)} Rows are as counted.`), graph("optimised", plan.optimized)];
  const changes = [["Kind", (change) => change.kind], ["Change", (change) => change.text, "long"]];
  return [
    html("div", { class: "pair" }, section("As written", written), section("As optimised", optimised)),
    section("What the optimiser changed", table("transitions", plan.transitions, changes, "Nothing.")),
  ];
}

// By worker, as many lanes as it had tasks at once.
function lanesOf(spans) {
  const workers = new Map();
  for (const span of [...spans].sort((a, b) => a.start_seconds - b.start_seconds)) {
    if (!workers.has(span.worker)) workers.set(span.worker, []);
    const lanes = workers.get(span.worker);
    const free = lanes.find((lane) => lane.at(-1).end_seconds <= span.start_seconds);
    if (free) free.push(span);
    else lanes.push([span]);
  }
  return [...workers].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
}

const kindOf = (span) => (["running", "accepted"].includes(span.outcome) ? span.origin : "wasted");

function spanShape(span, xOf, y) {
  const [x, height] = [xOf(span.start_seconds), TIMELINE.laneHeight - 2];
  const width = Math.max(2, xOf(span.end_seconds) - x - 1);
  const facts = [
    `stage ${span.stage + 1}, range ${count(span.begin)} to ${count(span.end)}`,
    `${SPAN_KINDS[span.origin]}: ${span.outcome}, ${duration(span.end_seconds - span.start_seconds)}`,
  ];
  return svg(
    "g",
    { class: `span ${kindOf(span)} ${span.outcome}` },
    svg("title", {}, facts.join("\n")),
    svg("rect", { x, y, width, height, rx: 2 }),
    width > 52 && svg("text", { x: x + 5, y: y + 13 }, `stage ${span.stage + 1}`),
  );
}

function axis(seconds, xOf, height) {
  const power = 10 ** Math.floor(Math.log10(seconds / 8));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((candidate) => seconds / candidate <= 8);
  return Array.from({ length: Math.floor(seconds / step) + 1 }, (_, index) => {
    const x = xOf(index * step);
    return [
      svg("path", { class: "grid", d: `M${x} 0V${height}` }),
      svg("text", { class: "tick", x, y: height + 14 }, duration(index * step)),
    ];
  });
}

function timeline(job) {
  if (job.timeline.length === 0) return hint("There is no task to show.");
  const { width, labelWidth, laneHeight, gap, axisHeight } = TIMELINE;
  const seconds = Math.max(job.seconds, 0.001);
  const xOf = (time) => labelWidth + (time / seconds) * (width - labelWidth - 30);
  const shapes = [];
  let y = gap / 2;
  for (const [worker, lanes] of lanesOf(job.timeline)) {
    shapes.push(svg("text", { class: "worker", y: y + 13 }, svg("title", {}, worker), shortened(worker, 19)));
    for (const lane of lanes) {
      shapes.push(lane.map((span) => spanShape(span, xOf, y)));
      y += laneHeight;
    }
    y += gap;
  }
  const kinds = Object.keys(SPAN_KINDS).filter((kind) => job.timeline.some((span) => kindOf(span) === kind));
  return [
    html("p", { class: "legend" }, kinds.map((kind) => html("span", { class: `span ${kind}` }, SPAN_KINDS[kind]))),
    svg("svg", { id: "timeline", viewBox: `0 0 ${width} ${y + axisHeight}` }, axis(seconds, xOf, y), shapes),
  ];
}

const rowsWritten = (job) => Object.values(job.targets).reduce((sum, rows) => sum + rows, 0);

const hidesViews = (job) => job.plan?.optimized.some((activity) => activity.step === "hidden") ?? false;

function jobTiles(job) {
  return tiles({
    Done: bar(job.progress, percent(job.progress)),
    Time: duration(job.seconds),
    "Rows read": count(job.rows_read),
    "Rows written": count(rowsWritten(job)),
    Rejected: html("span", { class: job.rejected > 0 ? "bad" : "" }, count(job.rejected)),
    Splits: count(job.splits),
    Retries: count(job.retries),
    "Cache hits": count(job.cache_hits),
    Shuffled: bytes(job.shuffled_bytes),
    Spilled: bytes(job.spilled_bytes),
  });
}

function jobView(job) {
  const counts = [
    ...Object.entries(job.targets).map(([dataset, rows]) => [`written from ${dataset}`, rows]),
    ...Object.entries(job.counters).filter(([, number]) => number !== 0),
  ];
  const columns = [["What", ([name]) => name, "long"], ["Count", ([, number]) => count(number), "number"]];
  const owner = job.owner ? ` by ${job.owner}` : "";
  return [
    html("h1", {}, fileName(job.workflow), " ", badge(job.status)),
    hint(`Job ${job.job}, submitted ${timeText(job.submitted)} UTC${owner}`),
    job.message ? html("pre", { class: `message ${job.status}` }, job.message) : null,
    job.notes.map((note) => html("pre", { class: "message" }, note)),
    hidesViews(job) && html("pre", { class: "message" }, HIDDEN_VIEW_NOTE),
    jobTiles(job),
    section("Tasks by worker", timeline(job)),
    job.plan ? planSections(job.plan) : null,
    counts.length > 0 && section("Rows", table("counts", counts, columns)),
  ];
}
