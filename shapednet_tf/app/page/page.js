// Text goes in through textContent only, so a file's name can never become markup.
const element = (id) => document.getElementById(id);
const write = (id, text) => (element(id).textContent = text);
const reveal = (id, shown) => element(id).toggleAttribute("hidden", !shown);

const limits = JSON.parse(document.body.dataset.limits);
const CAUSES = {
  no_person: "Nobody found",
  several_people: "More than one person",
  cut_off: "Body cut off",
  unfamiliar: "Unfamiliar photo",
  wrong_view: "Wrong view",
  altered: "Body seems altered",
  unreadable: "Unreadable file",
};
let pending = new AbortController();

function show(view) {
  for (const { id } of document.querySelectorAll(".view")) reveal(id, id === view);
  reveal("clear", view !== "advice");
}

// A late answer for the last photo must never appear under the name of the next.
function clear() {
  pending.abort();
  pending = new AbortController();
  write("name", "");
  showPhoto({});
  show("advice");
}

function showPhoto({ preview, box, status }) {
  reveal("invitation", !preview);
  reveal("photo", preview);
  reveal("box", box);
  element("photo").querySelector("image").setAttribute("href", preview?.url ?? "data:,");
  if (preview) element("photo").setAttribute("viewBox", `0 0 ${preview.width_px} ${preview.height_px}`);
  if (box) {
    const [x, y, right, bottom] = box;
    const sides = { x, y, width: right - x, height: bottom - y };
    for (const [name, value] of Object.entries(sides)) element("box").setAttribute(name, value);
    element("box").classList.toggle("refused", status !== "ok");
  }
}

function showResult({ estimate, low, high }) {
  write("estimate", estimate.toFixed(1));
  reveal("interval", low !== null);
  reveal("no-interval", low === null);
  if (low !== null) {
    const [least, most] = limits.scale ?? [Math.max(0, 2 * low - high), 2 * high - low];
    const [from, to] = [Math.floor(Math.min(least, low)), Math.ceil(Math.max(most, high))];
    const share = (span) => `${(100 * span) / (to - from)}%`;
    Object.assign(element("band").style, { left: share(low - from), width: share(high - low) });
    element("dot").style.left = share(estimate - from);
    write("low", low.toFixed(1));
    write("high", high.toFixed(1));
    write("from", from);
    write("to", to);
  }
  show("result");
}

function refuse(cause, reason) {
  write("cause", cause);
  write("reason", reason);
  show("refusal");
}

async function examine(files) {
  if (!files.length) return;
  clear();
  if (files.length > 1) return refuse("Several files", "Drop one photo at a time.");
  const [file] = files;
  const { signal } = pending;
  write("name", file.name);
  if (file.size > limits.max_bytes) {
    return refuse(CAUSES.unreadable, `The file is larger than ${limits.max_bytes / 1e6} MB; save a smaller copy.`);
  }
  show("waiting");
  try {
    const response = await fetch("/exam", { method: "POST", body: file, signal });
    if (!response.ok) return refuse("Not accepted", await response.text());
    const exam = await response.json();
    showPhoto(exam);
    if (exam.status === "ok") showResult(exam);
    else refuse(CAUSES[exam.status], exam.reason);
  } catch {
    if (!signal.aborted) refuse("No answer", "Check that this is a photo file, and that “shapednet app” is still running.");
  }
}

element("choose").addEventListener("click", () => element("file").click());
element("clear").addEventListener("click", clear);
element("file").addEventListener("change", ({ target }) => {
  examine([...target.files]);
  target.value = ""; // so that the same file can be chosen again
});

// The whole window takes the drop: a near miss would otherwise open the photo in place of the page.
for (const type of ["dragover", "dragleave", "drop"]) {
  window.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") examine([...event.dataTransfer.files]);
  });
}
