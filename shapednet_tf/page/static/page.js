// Joins the page's parts. All that is on screen is drawn from the one exam, after each change to it.
import { takePhotos } from "./camera.js";
import { Failure, download, element, every, facingOf, model, onClick, onFiles, reveal, rules, station, today, write } from "./dom.js";
import * as engine from "./engine.js";
import { Exam, noAnswer } from "./exam.js";
import { showMeasures, typedMeasures } from "./measures.js";
import { showPhotos } from "./photos.js";
import { showResults } from "./results.js";
import { saveShapes } from "./shapes.js";
import { forgetWho, showDone, showFiled, warningOfRepeat, who } from "./station.js";
import { readVisit, saveVisit } from "./visits.js";

let exam = null;
let replacing = null; // the photo for which a file is being chosen
let filing = false;

function nextPerson(keepsTyped = false) {
  exam?.drop();
  if (!keepsTyped) showMeasures();
  if (station) forgetWho();
  exam = new Exam((exam?.number ?? 0) + 1, engine.examine, show);
  write("mistake", "");
  show();
}

function show() {
  const { photos, answer, failure, locked } = exam;
  const whose = (station && who().subject_id) || `Person ${exam.number}`;
  for (const node of every(".whose")) node.textContent = whose;
  element("fields").disabled = locked;
  write("apply", locked ? "Change these measures" : "Use these measures");
  Object.assign(element("apply"), { disabled: !photos.length && !locked, className: locked ? "" : "primary" });
  write("choose", photos.length ? "Add a photo" : "Choose photos");
  showPhotos(photos, { replace, remove: (photo) => setPhotos(exam.photos.filter((other) => other !== photo)) });
  reveal("invitation", !photos.length);

  for (const node of every(".said")) node.replaceChildren();
  for (const node of every("#ruler span")) node.removeAttribute("style");
  const view = viewOf(exam);
  const appears = element(view).hidden;
  for (const { id } of every(".view")) reveal(id, id === view);
  if (view === "typing") write("wanted", answer?.reason ?? `Press “Use these measures” if they are ${whose}'s, or else “Next person”.`);
  if (view === "result" && !station) showResults(exam);
  if (view === "refusal") {
    write("cause", failure?.title ?? rules.causes[answer.status]);
    write("reason", failure?.message ?? answer.reason);
    reveal("retry", failure?.retry && photos.length);
  }
  if (station) element("file-exam").disabled = !answer || filing;
  if (appears && ["result", "refusal"].includes(view)) element(view).scrollIntoView({ block: "nearest" });
}

function viewOf({ photos, answer, failure, waiting }) {
  if (failure) return "refusal";
  if (waiting) return "waiting";
  if (!photos.length) return "advice";
  if (!answer || answer.status === "missing_inputs") return "typing";
  return answer.status === "ok" ? "result" : "refusal";
}

function ask() {
  try {
    exam.ask(typedMeasures());
  } catch (failure) {
    exam.unlock();
    write("mistake", failure.message);
  }
}

/** Measures that are still being typed go with the photos once the user says so. */
function setPhotos(photos, asks = exam.locked || !hasTyped()) {
  const bytes = photos.reduce((sum, { file }) => sum + file.size, 0);
  if (photos.length > rules.most_photos) {
    return exam.drop(new Failure("Too many files", `An exam has at most ${rules.most_photos} photos, all of one person.`, true));
  }
  if (bytes > rules.max_bytes) {
    return exam.drop(new Failure("Too large", `That is more than ${rules.max_bytes / 1e6} MB; save a smaller copy.`, true));
  }
  exam.setPhotos(photos);
  if (asks) ask();
}

const hasTyped = () => every("#measures [name]:not([name=units])").some(({ value }) => value);

/** Photos that come to an exam that has begun are never assumed to be the same person's. */
async function whosePhotos() {
  if (!exam.begun) return "first";
  const dialog = Object.assign(element("ask"), { returnValue: "cancel" });
  if (dialog.open) return "cancel";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  // Measures that never went with the last person's photos may have been typed for this one.
  if (dialog.returnValue === "next") nextPerson(!Object.keys(exam.measures).length);
  return dialog.returnValue;
}

/** What stays when the same person gives new photos: a refused one would only refuse the exam again. */
const accepted = () => exam.photos.filter((photo) => !exam.refused.includes(photo));

async function addFiles(files) {
  if (element("camera").open) return;
  const whose = await whosePhotos();
  if (whose !== "cancel") setPhotos([...accepted(), ...files.map((file) => ({ file }))], whose !== "next" || !hasTyped());
}

async function useCamera(facings, replaced) {
  const whose = replaced ? "same" : await whosePhotos();
  if (whose === "cancel") return;
  const kept = () => (replaced ? exam.photos.filter((photo) => photo !== replaced) : accepted());
  const lacking = facings.filter((facing) => !kept().some(({ seen }) => facingOf(seen?.view) === facing));
  const wanted = lacking.length ? lacking : facings;
  const room = rules.most_photos - kept().length;
  try {
    if (room < wanted.length) throw new Failure("Too many photos", "Remove one first.", true);
    await takePhotos(wanted, (photo) => exam.setPhotos([...kept(), photo]), !replaced && room >= 2 * wanted.length);
    if (whose !== "next" || !hasTyped()) ask();
  } catch (error) {
    exam.drop(error instanceof Failure ? Object.assign(error, { retry: true }) : noAnswer(error.message));
  }
}

function replace(photo) {
  if (photo.facing) return useCamera([photo.facing], photo);
  replacing = photo;
  element("replacement").click();
}

async function fileExam() {
  const filed = exam;
  const { subject_id, visit } = who();
  filing = true;
  show();
  try {
    showDone(await engine.file(filed.files, { ...filed.measures, subject_id, visit }));
    showFiled(`Filed ${subject_id}, visit ${visit}.`);
    if (exam === filed) nextPerson();
  } catch (failure) {
    showFiled(`Not filed. ${failure.message}`, true);
  } finally {
    filing = false;
    show();
  }
}

nextPerson();
reveal("take", model.glance_px);
onClick("next", () => nextPerson());
onClick("take", () => useCamera(model.facings));
onClick("choose", () => element("file").click());
onClick("retry", ask);
onFiles("file", addFiles);
onFiles("replacement", ([file]) => exam.photos.includes(replacing) && setPhotos(exam.photos.map((photo) => (photo === replacing ? { file } : photo))));
element("form").addEventListener("submit", (event) => {
  event.preventDefault();
  if (exam.locked) exam.unlock();
  else ask();
});
element("form").addEventListener("input", () => {
  write("mistake", station ? warningOfRepeat() : "");
  exam.drop();
});
// The whole window takes the drop: a near miss would otherwise open the photo in place of the page.
for (const type of ["dragover", "dragleave", "drop"]) {
  window.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop" && event.dataTransfer.files.length) addFiles([...event.dataTransfer.files]);
  });
}

if (station) {
  showDone(station.done);
  onClick("file-exam", fileExam);
  window.addEventListener("beforeunload", (event) => exam.photos.length && event.preventDefault());
} else {
  onClick("print", () => window.print());
  onClick("save-visit", () => saveVisit(exam.answer));
  onClick("save-shapes", () => saveShapes(exam));
  onClick("save-photos", () => exam.files.forEach((file, place) => download(`${today()}_${place + 1}_${file.name}`, file)));
  onClick("open-visit", () => element("visit-file").click());
  onFiles("visit-file", async ([file]) => {
    const asked = exam;
    asked.earlier = await readVisit(file);
    show();
  });
}

write("loading", "Loading the model…");
engine.loaded.then(
  () => write("loading", engine.readyWords()),
  (error) => write("loading", `The model could not be loaded (${error.message}). Reload the page.`),
);
