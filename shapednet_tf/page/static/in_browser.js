// The model runs in this browser, in a worker. Its outputs become records as in prediction/lite.py.
import { facingOf, model, rules } from "./dom.js";

const NULL = -1;
const RELOADED = "reloaded for threads";
const calls = new Map();
let [worker, callCount, keptOffline] = [null, 0, false];

export const loaded = load();
export const readyWords = () => `The model is loaded. It runs on this device${keptOffline ? ", and from now on offline too" : ""}.`;

export async function examine(files, measures, signal) {
  await loaded;
  const coded = model.inputs.map(({ name }) => model.sex_codes[measures[name]] ?? measures[name] ?? NULL);
  const inputs = Float32Array.from(coded.length ? coded : [NULL]);
  const read = [];
  for (const file of files) {
    signal?.throwIfAborted();
    read.push(await call("read", file, inputs));
  }
  const unreadable = read.find(({ fault }) => fault);
  const outputs = unreadable ?? (read.length === 1 ? read[0] : await call("combine", read.map(({ evidence }) => evidence), inputs));
  return { ...recordOf(outputs), model_id: model.model_id, inputs: measures, photos: read.map(seenIn) };
}

export async function glance(rgba, size_px, facing, afresh) {
  const wanted = Float32Array.from(model.view_names, (view) => facingOf(view) === facing);
  const { check, box, ...outline } = await call("glance", rgba, size_px, wanted, afresh);
  return { check: check[0], box: [...box], ...outlineIn(outline) };
}

const outlineIn = ({ mask, window }) => mask && { mask: mask.map((share) => 255 * share), window: [...window] };

function verdictIn({ fault, check }) {
  const { status, reason } = fault ? { status: "unreadable", reason: fault } : (model.checks[check[0]] ?? { status: "ok", reason: "" });
  return { status, reason };
}

function recordOf(outputs) {
  const record = verdictIn(outputs);
  if (record.status !== "ok") return record;
  for (const { name, ...quantity } of model.quantities) {
    for (const part of ["value", "low", "high", "percentile", "alone"]) {
      const [value] = outputs[quantity[part]];
      record[quantity[part]] = value === NULL ? null : Number(value.toFixed(part === "percentile" ? 0 : 3));
    }
  }
  const noise = model.quantities.map(({ name }, place) => [name, outputs.noise[place]]).filter(([, sd]) => sd !== NULL);
  const notices = [model.notice, ...model.notices.filter((_, place) => outputs.like_guessing[place])];
  const estimator = model.estimator_names[outputs.estimator[0]];
  return { ...record, estimator, notice: notices.join(" ").trim(), noise: Object.fromEntries(noise) };
}

function seenIn(outputs) {
  if (outputs.fault) return verdictIn(outputs);
  const { box, view, evidence, shape, url, size_px } = outputs;
  return {
    ...verdictIn(outputs),
    ...outlineIn(outputs),
    url,
    width_px: size_px[0],
    height_px: size_px[1],
    view: model.view_names[view[0]] ?? "",
    box: box[0] === NULL ? null : [...box].map((edge, side) => edge / size_px[side % 2]),
    order: evidence.at(-3 * model.targets.length),
    shape: shape && [...shape],
  };
}

async function load() {
  await keepOffline().catch(() => {}); // A private window may have no room for it. The page still works.
  worker = new Worker("worker.js");
  worker.onmessage = ({ data: { number, result, error } }) => {
    const { resolve, reject } = calls.get(number);
    calls.delete(number);
    if (error) reject(new Error(error));
    else resolve(result);
  };
  worker.onerror = ({ message }) => calls.forEach(({ reject }) => reject(new Error(message ?? "its worker did not start")));
  await call("load", model, rules);
}

/** The service worker keeps the files, and adds the headers that let LiteRT use several cores. */
async function keepOffline() {
  const { installing } = await navigator.serviceWorker.register("offline.js");
  if (installing && !navigator.serviceWorker.controller) {
    await new Promise((resolve, reject) => {
      navigator.serviceWorker.oncontrollerchange = resolve;
      installing.onstatechange = () => installing.state === "redundant" && reject(new Error("not kept"));
    });
  }
  keptOffline = true;
  // Those headers hold only for a page that is loaded again, which must not wipe what somebody has begun.
  const begun = [...document.querySelectorAll("#measures input")].some(({ value }) => value) || document.querySelector("figure, [open]");
  if (crossOriginIsolated || begun || sessionStorage.getItem(RELOADED)) return;
  sessionStorage.setItem(RELOADED, "yes");
  location.reload();
  await new Promise(() => {});
}

function call(name, ...values) {
  return new Promise((resolve, reject) => {
    calls.set(++callCount, { resolve, reject });
    worker.postMessage({ number: callCount, name, values });
  });
}
