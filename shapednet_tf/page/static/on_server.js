// The model runs in `shapednet app`, on this computer.
import { Failure, model } from "./dom.js";
import { noAnswer } from "./exam.js";

export const loaded = Promise.resolve();
export const readyWords = () => "";

/** The exam's record, with its `noise`, and what was seen in each of its `photos`. */
export async function examine(files, measures, signal) {
  const answer = await withPhotos("exam", files, measures, signal);
  return { ...answer, photos: answer.photos.map(withMask) };
}

/** For an RGBA frame: the `check` that it fails, its `box`, and perhaps its `mask` and `window`. */
export async function glance(rgba, [width_px, height_px], facing, afresh) {
  return withMask(await post("glance", new Blob([rgba]), { width_px, height_px, facing, afresh }));
}

/** Gives all the exams that are done. */
export const file = (files, values) => withPhotos("file", files, values);

const withPhotos = (path, files, values, signal) =>
  post(path, new Blob(files), values, signal, { "Photo-Lengths": files.map(({ size }) => size).join() });

export const withMask = (seen) => ({ ...seen, mask: seen.mask && levelsIn(atob(seen.mask)) });
const levelsIn = (text) => new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));

export async function post(path, body, values, signal, more = {}) {
  const headers = { Values: `${new URLSearchParams(values)}`, "Model-Id": model.model_id, ...more };
  const response = await fetch(path, { method: "POST", body, headers, signal }).catch(() => {
    throw noAnswer("Check that “shapednet” is still running, and that any photo is still where it was.");
  });
  if (!response.ok) throw new Failure("Not accepted", await response.text());
  return response.json();
}
