// An exam as the rows of a shape table, so that somebody can take part in a study and send no photo.
import { download, model, rules } from "./dom.js";

const ID_LETTERS = 16;
const ids = new WeakMap(); // so that saving one exam twice does not make two people

export function saveShapes(exam) {
  const { inputs, photos } = exam.answer;
  const letters = [...crypto.getRandomValues(new Uint8Array(ID_LETTERS))].map((byte) => String.fromCharCode(97 + (byte % 26)));
  ids.set(exam, ids.get(exam) ?? letters.join(""));
  const measures = "age" in inputs ? { ...inputs, age: Math.floor(inputs.age) } : inputs;
  const rows = photos.map(({ view, shape }) => ({
    subject_id: ids.get(exam),
    [model.targets[0]]: "", // for the study's own reference
    ...measures,
    view,
    status: "ok",
    encoder: model.encoder_id,
    ...Object.fromEntries(rules.shape_columns.map((name, place) => [name, shape[place].toFixed(3)])),
  }));
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)].map((cells) => `${cells.join(",")}\n`);
  download(`shapes_${ids.get(exam)}.csv`, lines.join(""));
}
