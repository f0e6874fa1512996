// A visit is kept as a small file of the person's own, with no photo in it. prediction/change.py is the same for a table.
import { download, facingOf, model, rules, today } from "./dom.js";

const LARGEST_BYTES = 100_000;
const SAME_HEIGHT_CM = 5;

export function visitOf(answer) {
  const known = model.quantities.filter(({ name }) => name in answer.noise);
  return {
    date: today(),
    model_id: answer.model_id,
    estimator: answer.estimator,
    facings: [...new Set(answer.photos.map(({ view }) => facingOf(view)))].sort(),
    inputs: answer.inputs,
    estimates: Object.fromEntries(known.map(({ name }) => [name, { value: answer[name], noise: answer.noise[name] }])),
  };
}

export const saveVisit = (answer) => download(`visit_${today()}.json`, JSON.stringify(visitOf(answer), null, 2));

/** Anything else than a saved visit gives an empty one, which is then named as such. */
export async function readVisit(file) {
  try {
    const visit = file.size > LARGEST_BYTES ? {} : JSON.parse(await file.text());
    const numbers = Object.values(visit.estimates).flatMap(({ value, noise }) => [value, noise]);
    return numbers.every(Number.isFinite) && Array.isArray(visit.facings) && visit.inputs ? visit : {};
  } catch {
    return {};
  }
}

export function changesSince(earlier, now) {
  const whyNot = fault(earlier, now);
  if (whyNot) return { whyNot };
  const both = Object.keys(now.estimates).filter((name) => name in earlier.estimates);
  const changes = both.map((name) => {
    const [before, after] = [earlier, now].map(({ estimates }) => estimates[name]);
    const [change, reach] = [after.value - before.value, rules.change.reach * Math.hypot(before.noise, after.noise)];
    return [name, { change, low: change - reach, high: change + reach }];
  });
  return { changes: Object.fromEntries(changes) };
}

function fault(earlier, now) {
  if (!earlier.estimates) return "That file is not a saved visit. Choose one from “Save this visit”.";
  if (earlier.model_id !== now.model_id) return "That visit was read by another model, so a difference would be the models'.";
  const [before, after] = [earlier.inputs, now.inputs];
  if ((before.sex && after.sex && before.sex !== after.sex) || Math.abs(before.height_cm - after.height_cm) > SAME_HEIGHT_CM) {
    return "That visit has another sex or height, so it seems to be somebody else's.";
  }
  const basis = ({ estimator, facings, inputs }) => `${estimator} ${facings} ${Object.keys(inputs).sort()}`;
  if (basis(earlier) !== basis(now)) {
    return `Both visits need the same views and the same kinds of measure. That one had: ${[...earlier.facings, ...Object.keys(before)].join(", ")}.`;
  }
  return Object.keys(now.estimates).length ? null : "This model has no intervals, so its noise is not known.";
}
