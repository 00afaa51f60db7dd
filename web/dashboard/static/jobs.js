// Builds and pulls.

import { path, request } from "./api.js";
import { h } from "./dom.js";
import { age, bytes, printable, sentence } from "./format.js";
import { state } from "./store.js";
import { action, badge, command, empty, heading, progress } from "./widgets.js";

const STATES = {
  running: ["busy", "Running"],
  done: ["good", "Done"],
  failed: ["bad", "Failed"],
  cancelled: ["quiet", "Cancelled"],
};

export const jobName = (job) => `${sentence(job.kind)} of ${job.subject}`;

function extent({ kind, done, total }) {
  if (!total) return null;
  return kind === "pull"
    ? `${bytes(done)} of ${bytes(total)}`
    : `step ${Math.min(done + 1, total)} of ${total}`;
}

export function jobCard(job) {
  const isRunning = job.state === "running";
  const cancel = () => request("POST", path`/v1/jobs/${job.id}/cancel`);
  const remarks = isRunning ? [extent(job), age(job.started_at)] : [`${age(job.ended_at)} ago`];
  return h(
    "article.item",
    { key: job.id },
    h(
      "header",
      h("strong", jobName(job)),
      badge(...STATES[job.state]),
      h("small", remarks.filter(Boolean).join(" · ")),
      isRunning &&
        h(".actions", action("Cancel", job.id, cancel, { kind: "danger", about: jobName(job) })),
    ),
    isRunning && progress(job.total ? job.done / job.total : null, jobName(job)),
    (isRunning || job.detail) &&
      h("pre", printable([isRunning && job.stage, job.detail].filter(Boolean).join("\n"))),
  );
}

export function jobsView() {
  return () => {
    const isRunning = (job) => Number(job.state === "running");
    const jobs = [...state.jobs.values()].sort(
      (a, b) => isRunning(b) - isRunning(a) || b.started_at.localeCompare(a.started_at),
    );
    const nothing = empty(
      "No builds or pulls since the daemon started",
      ["Build a tool from its Opentoolfile: ", command("roost build FOLDER")],
      ["Or get one from a hub: ", command("roost pull NAMESPACE/NAME:VERSION")],
    );
    return [heading("Builds and pulls"), jobs.length ? h(".items", jobs.map(jobCard)) : nothing];
  };
}
