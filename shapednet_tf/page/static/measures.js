// The fields for a person's measures. A model takes centimetres and kilograms, whatever they are typed in.
import { Failure, element, made, model, rules } from "./dom.js";

// For each choice, the units in which a measure is typed: by its name, or else by the model's unit.
const SYSTEMS = {
  "cm, kg": {},
  "ft, lb": { height_cm: ["ft", "in"], cm: ["in"], kg: ["lb"] },
  "ft, st": { height_cm: ["ft", "in"], weight_kg: ["st", "lb"], cm: ["in"], kg: ["lb"] },
};
const NUMBER = /^(\d+([.,]\d*)?|[.,]\d+)$/;
const system = made("select", { name: "units" }, ...Object.keys(SYSTEMS).map((name) => new Option(name)));
const rounded = (value, decimals) => Number(value.toFixed(decimals));
let fields = []; // for each input, its parts: a `node`, its `unit`, and the `size` of that in the model's unit

/** The measures that are filled in. Throws if one cannot be right. */
export function typedMeasures() {
  const typed = model.inputs.map((input, place) => [input.name, valueOf(input, fields[place])]);
  return Object.fromEntries(typed.filter(([, value]) => value !== ""));
}

/** As they were typed: "female, age 34 years, height 5 ft 5 in". */
export function typedWords() {
  const words = model.inputs.map(({ name, words }, place) => {
    const parts = fields[place].filter(({ node }) => node.value.trim()).map(({ node, unit }) => `${node.value} ${unit}`.trim());
    return parts.length && [name !== "sex" && words, ...parts].filter(Boolean).join(" ");
  });
  return words.filter(Boolean);
}

export function showMeasures(measures = {}) {
  fields = model.inputs.map((input) => partsOf(input, measures[input.name]));
  const labels = model.inputs.map(({ label }, place) => {
    const parts = fields[place].map(({ node, unit }) => made("label", {}, unit ? `${label} (${unit})` : label, node));
    return parts.length > 1 ? made("span", { className: "parts" }, ...parts) : parts[0];
  });
  const hasUnits = model.inputs.some(({ unit }) => ["cm", "kg"].includes(unit));
  element("measures").replaceChildren(...(hasUnits ? [made("label", {}, "Units", system)] : []), ...labels);
}

function partsOf({ name, unit: kept }, value) {
  if (name === "sex") {
    const node = made("select", { name }, ...["", "female", "male"].map((sex) => new Option(sex)));
    return [{ node: Object.assign(node, { value: value ?? "" }), unit: "" }];
  }
  const units = SYSTEMS[system.value][name] ?? SYSTEMS[system.value][kept] ?? [kept];
  const sizes = units.map((unit) => (unit === kept ? 1 : rules.units[unit]));
  let left = rounded((value ?? 0) / sizes.at(-1), 1); // in the smallest unit
  return units.map((unit, place) => {
    const each = rounded(sizes[place] / sizes.at(-1), 6);
    const amount = place < units.length - 1 ? Math.floor(left / each) : rounded(left, 1);
    left -= amount * each;
    const node = made("input", { name: unit === kept ? name : `${name}_${unit}`, inputMode: "decimal" });
    return { node: Object.assign(node, { value: value === undefined ? "" : amount }), unit, size: sizes[place] };
  });
}

function valueOf({ name, label, low, high }, parts) {
  const texts = parts.map(({ node }) => node.value.trim());
  if (name === "sex" || texts.every((text) => !text)) return texts[0];
  const refuse = (why) => {
    throw new Failure("Check the measures", `${label} ${why}.`);
  };
  if (!texts.every((text) => !text || NUMBER.test(text))) refuse("must be a plain number. Its unit is chosen under Units");
  const amounts = texts.map((text) => Number(text.replace(",", ".")));
  // 5.10 feet may mean 5 ft 10 in.
  if (parts.length > 1 && !Number.isInteger(amounts[0])) refuse(`needs whole ${parts[0].unit}, with the rest in ${parts[1].unit}`);
  if (parts.length > 1 && amounts[0] && amounts[1] >= rounded(parts[0].size / parts[1].size, 6)) refuse(`has too many ${parts[1].unit}`);
  const value = rounded(amounts.reduce((sum, amount, place) => sum + amount * parts[place].size, 0), 4);
  const ends = [low, high].map((end) => rounded(end / parts[0].size, 1));
  return low <= value && value <= high ? value : refuse(`is outside ${ends.join(" to ")} ${parts[0].unit}`.trim());
}

// What has been typed is converted, so that 61 kg never becomes 61 lb.
system.addEventListener("change", () => {
  const sound = model.inputs.flatMap((input, place) => {
    try {
      return [[input.name, valueOf(input, fields[place]) || undefined]];
    } catch {
      return [];
    }
  });
  showMeasures(Object.fromEntries(sound));
  system.focus();
});
