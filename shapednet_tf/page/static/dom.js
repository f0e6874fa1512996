// Text goes in through textContent only, so a file's name or an id can never become markup.
export const { rules, model, station } = Object.fromEntries(
  Object.entries(document.body.dataset).map(([name, text]) => [name, JSON.parse(text)]),
);
export const element = (id) => document.getElementById(id);
export const every = (selector) => [...document.querySelectorAll(selector)];
export const write = (id, text) => (element(id).textContent = text);
export const reveal = (id, shown) => element(id).toggleAttribute("hidden", !shown);
export const onClick = (id, action) => element(id).addEventListener("click", action);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const inWords = (words) => new Intl.ListFormat("en-GB").format(words);
export const facingOf = (view) => (["left", "right"].includes(view) ? "side" : view);
export const today = () => new Date().toLocaleDateString("sv"); // which writes 2024-03-31

export function made(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** A column that is empty in every row is left out. */
export function fillTable(id, headings, rows) {
  const filled = (cells) => cells.filter((_, column) => rows.some((row) => row[column]));
  const line = (tag, cells) => made("tr", {}, ...filled(cells).map((text) => made(tag, {}, text)));
  element(id).replaceChildren(...(rows.length ? [line("th", headings)] : []), ...rows.map((row) => line("td", row)));
}

/** Calls `take` with the files that are chosen in an input. */
export function onFiles(id, take) {
  element(id).addEventListener("change", ({ target }) => {
    const files = [...target.files];
    target.value = ""; // so that the same file can be chosen again
    if (files.length) take(files);
  });
}

export function download(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  made("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

/** The message is for the user. With `retry`, asking again may help. */
export class Failure extends Error {
  constructor(title, message, retry = false) {
    super(message);
    Object.assign(this, { title, retry });
  }
}
