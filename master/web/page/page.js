// The status page: follows the address's fragment, and asks /api/ again every second. In a report it only draws the
// job that the file holds.
"use strict";

const POLL_MILLISECONDS = 1000;
const TOKEN_KEY = "sluice token";
const ENDED = ["succeeded", "failed", "cancelled"];

const JOB_COLUMNS = [
  ["Workflow", (job) => html("a", { href: `#jobs/${job.job}`, title: job.workflow }, fileName(job.workflow))],
  ["Job", (job) => job.job, "code"],
  ["Status", (job) => [badge(job.status), job.status === "running" && bar(job.progress, percent(job.progress))]],
  ["Submitted (UTC)", (job) => timeText(job.submitted)],
  ["Owner", (job) => job.owner],
  ["Time", (job) => duration(job.seconds), "number"],
  ["Rows read", (job) => count(job.rows_read), "number"],
  ["Written", (job) => count(rowsWritten(job)), "number"],
  ["Rejected", (job) => html("span", { class: job.rejected > 0 ? "bad" : "" }, count(job.rejected)), "number"],
];

const PROBLEM_COLUMNS = [
  ...JOB_COLUMNS.slice(0, 4),
  ["Problem", (job) => shortened(job.message ?? `${count(job.rejected)} rejected`, 300), "long"],
];

function workersView(workers) {
  const fastest = Math.max(1, ...workers.map((worker) => worker.speed));
  const busyShare = (worker) => Math.min(1, worker.busy_seconds / (worker.threads * worker.seconds_connected || 1));
  const columns = [
    ["Worker", (worker) => worker.name],
    ["State", (worker) => badge(worker.state)],
    ["Speed", (worker) => bar(worker.speed / fastest, worker.speed.toFixed(2))],
    ["Busy", (worker) => bar(busyShare(worker), percent(busyShare(worker)))],
    ["Tasks", (worker) => `${worker.running} of ${worker.threads}`, "number"],
    ["Memory limit", (worker) => bytes(worker.memory_bytes), "number"],
    ["Connected for", (worker) => duration(worker.seconds_connected), "number"],
    ["Address", (worker) => worker.address, "code"],
  ];
  workers.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  return section(
    "Workers",
    table("workers", workers, columns, "No worker is connected. Start one with “sluice worker”."),
    workers.length > 0 && hint("Speed is that of one thread, where 1 is what other workers did on the same stages."),
  );
}

function jobsView(jobs, workers) {
  const withStatus = (...states) => jobs.filter((job) => states.includes(job.status)).length;
  const sum = (name) => workers.reduce((total, worker) => total + worker[name], 0);
  return [
    tiles({
      "Under way": count(jobs.length - withStatus(...ENDED)),
      Succeeded: count(withStatus("succeeded")),
      Failed: count(withStatus("failed")),
      Workers: count(workers.length),
      "Busy threads": `${sum("running")} of ${sum("threads")}`,
    }),
    section("Jobs", table("jobs", jobs, JOB_COLUMNS, "There are no jobs yet. Submit one with “sluice run”.")),
  ];
}

function problemsView(jobs) {
  const troubled = jobs.filter((job) => job.status === "failed" || job.rejected > 0);
  return section("Errors and rejects", table("problems", troubled, PROBLEM_COLUMNS, "No job has failed or rejected."));
}

function viewsView(views) {
  const columnsOf = (view) => view.columns.map(({ name, type }) => `${name} ${type}`).join(", ");
  const columns = [
    ["View", (view) => view.name],
    ["Level", (view) => String(view.level), "number"],
    ["Source", (view) => view.source],
    ["Description and columns", (view) => [view.description, html("div", { class: "code" }, columnsOf(view))], "long"],
  ];
  return section("Views", table("views", views, columns, "There is no view that you may read."));
}

function cacheView(entries) {
  const sum = (name) => entries.reduce((total, entry) => total + entry[name], 0);
  const columns = [
    ["Dataset", (entry) => entry.dataset],
    ["Rows after", (entry) => shortened(entry.step, 120), "long"],
    ["Rows", (entry) => count(entry.rows), "number"],
    ["Size", (entry) => bytes(entry.bytes), "number"],
    ["Uses", (entry) => count(entry.uses), "number"],
    ["Hits", (entry) => count(entry.hits), "number"],
    ["Gain", (entry) => duration(Math.max(0, entry.gain_seconds)), "number"],
    ["Last used (UTC)", (entry) => timeText(entry.used)],
  ];
  return [
    tiles({ Entries: count(entries.length), Size: bytes(sum("bytes")), Hits: count(sum("hits")) }),
    section(
      "Cache",
      table("cache", entries, columns, "Nothing is cached. Rows become candidates at their third use."),
      entries.length > 0 && hint("The gain is the time of one core that an entry saves over all its uses."),
    ),
  ];
}

// By fragment: the title, the paths under /api/, and what to make of their answers.
const TABS = new Map([
  ["jobs", ["Jobs", ["jobs", "workers"], jobsView]],
  ["workers", ["Workers", ["workers"], workersView]],
  ["problems", ["Errors and rejects", ["jobs"], problemsView]],
  ["views", ["Views", ["views"], viewsView]],
  ["cache", ["Cache", ["cache"], cacheView]],
]);

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function ask(path) {
  const headers = { Authorization: `Bearer ${localStorage.getItem(TOKEN_KEY) ?? ""}` };
  const response = await fetch(`api/${path}`, { headers });
  if (response.ok) return response.text();
  if (response.status >= 500) throw new Error(response.statusText);
  throw new Refusal(response.status, (await response.json()).error);
}

function refusalView(refusal) {
  if (refusal.status !== 401) return section("This cannot be shown", hint(refusal.message));
  const command = html("pre", { class: "message" }, "sluice ui --master HOST:PORT --key FILE");
  return section("Sign in", hint("Run this command with your key, and open the link that it prints."), command);
}

function show(view) {
  const main = document.querySelector("main");
  const scrollers = () => [...main.querySelectorAll(".scroller")];
  const offsets = new Map(scrollers().map((element) => [element.dataset.name, element.scrollLeft]));
  main.replaceChildren(html("div", {}, view));
  for (const element of scrollers()) element.scrollLeft = offsets.get(element.dataset.name) ?? 0;
}

// The token leaves the address, so that a link copied from there signs nobody in.
function takeToken() {
  const [, token] = location.hash.match(/^#token=([\w-]+)$/) ?? [];
  if (!token) return;
  localStorage.setItem(TOKEN_KEY, token);
  history.replaceState(null, "", "#jobs");
}

function route() {
  const [, name, job] = location.hash.match(/^#(\w+)(?:\/(\w+))?$/) ?? [];
  const tab = TABS.has(name) ? name : "jobs";
  const [, paths, view] = TABS.get(tab);
  return job ? { tab, paths: [`jobs/${job}`], view: jobView } : { tab, paths, view };
}

let shown = null;

// Draws only what has changed, so that text can be selected in a quiet page.
async function refresh() {
  const [fragment, { paths, view }] = [location.hash, route()];
  let [state, draw] = [shown, null];
  try {
    const answers = await Promise.all(paths.map(ask));
    [state, draw] = [answers.join(), () => view(...answers.map((answer) => JSON.parse(answer)))];
  } catch (problem) {
    if (problem instanceof Refusal) [state, draw] = [problem.message, () => refusalView(problem)];
  }
  document.getElementById("connection").textContent = draw ? "" : "The master does not answer; still trying";
  if (state === shown || fragment !== location.hash) return;
  shown = state;
  show(draw());
}

function navigate() {
  takeToken();
  const link = ([name, [title]]) => html("a", { href: `#${name}`, "aria-current": name === route().tab }, title);
  document.querySelector("nav").replaceChildren(...[...TABS].map(link));
  shown = null;
  return refresh();
}

async function followMaster() {
  window.addEventListener("hashchange", navigate);
  await navigate();
  for (;;) {
    await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
    if (!document.hidden) await refresh();
  }
}

const report = document.getElementById("report");
if (report) show(jobView(JSON.parse(report.textContent)));
else followMaster();
