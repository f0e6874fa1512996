// The sheet: every result of an answered exam.
import { element, every, fillTable, inWords, model, reveal, rules, today, write } from "./dom.js";
import { typedWords } from "./measures.js";
import { changesSince, visitOf } from "./visits.js";

// A ratio needs a second decimal.
const decimalsOf = (value) => (0 < value && value < 1 ? 2 : 1);
const formatted = (value, decimals, signDisplay) =>
  value
    .toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals, signDisplay, useGrouping: false })
    .replace("-", "−");
const plain = (value) => formatted(value, decimalsOf(value));
const signed = (step, like) => formatted(step, decimalsOf(like), "exceptZero");

export function showResults({ answer, earlier, photos }) {
  const estimates = model.quantities
    .map((quantity) => {
      const numbers = ["value", "low", "high", "percentile", "alone"].map((part) => [part, answer[quantity[part]] ?? null]);
      return { ...quantity, ...Object.fromEntries(numbers) };
    })
    .filter(({ value }) => value !== null);
  showMain(estimates[0]);
  fillTable(
    "results",
    ["", "Result", `${model.level}% interval`, "Percentile", "Photos added"],
    estimates.map(({ label, unit, value, low, high, percentile, alone }) => [
      label,
      `${plain(value)} ${unit}`.trim(),
      low === null ? "" : `${plain(low)} to ${plain(high)}`,
      percentile === null ? "" : `${percentile}`,
      alone === null ? "" : signed(value - alone, value),
    ]),
  );
  write("notice", answer.notice);
  write("basis", basisOf(answer, photos.length));
  write("source", `Model “${model.name}” (${answer.model_id}), ${today()}`);
  if (earlier) showChanges(earlier, visitOf(answer), estimates);
}

function basisOf(answer, count) {
  const photos = count === 1 ? "the photo" : `${count} photos`;
  if (answer.estimator === "photo_and_inputs") return `From ${photos}, with: ${typedWords().join(", ")}.`;
  const lacking = model.inputs.filter(({ name }) => !(name in answer.inputs)).map(({ words }) => words);
  return `From ${photos} alone.${lacking.length ? ` Add ${inWords(lacking)} to use the person's measures too.` : ""}`;
}

function showMain({ label, unit, scale, value, low, high }) {
  write("quantity", label);
  write("estimate", plain(value));
  for (const node of every(".unit")) node.textContent = unit;
  for (const id of ["interval", "meaning"]) reveal(id, low !== null);
  reveal("no-interval", low === null);
  if (low === null) return;
  const [least, most] = scale || [Math.max(0, 2 * low - high), 2 * high - low];
  const [from, to] = [Math.floor(Math.min(least, low)), Math.ceil(Math.max(most, high))];
  const share = (span) => `${(100 * span) / (to - from)}%`;
  Object.assign(element("band").style, { left: share(low - from), width: share(high - low) });
  element("dot").style.left = share(value - from);
  for (const [id, text] of Object.entries({ low: plain(low), high: plain(high), from, to })) write(id, text);
}

function showChanges(earlier, now, estimates) {
  const { changes, whyNot } = changesSince(earlier, now);
  write("since", whyNot ? "Not compared" : `Change since ${earlier.date}`);
  write(
    "noise",
    whyNot ??
      "The interval is that of the method's own noise from one exam to the next. A change within it may be no change at all.",
  );
  const rows = estimates.flatMap(({ name, label, unit, value }) => {
    if (!changes?.[name]) return [];
    const { change, low, high } = changes[name];
    const interval = `${signed(low, value)} to ${signed(high, value)}`;
    return [[label, `${signed(change, value)} ${unit === "%" ? "points" : unit}`.trim(), interval, low > 0 || high < 0 ? "Yes" : "No"]];
  });
  fillTable("changes", ["", "Change", `${rules.change.level}% interval`, "More than noise?"], rows);
}
