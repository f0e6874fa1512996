// The camera's screen. It shows and speaks what the guide says, and takes the photos.
import { Failure, element, facingOf, model, onClick, pause, reveal, write } from "./dom.js";
import * as engine from "./engine.js";
import { passes } from "./exam.js";
import { Guide, instructionFor } from "./guide.js";
import { checkOf, drawOutline } from "./photos.js";

const FRAMES = 3; // All must pass, and the middle one by its estimate is kept.
const BETWEEN_FRAMES_MS = 150;
const FRAME_MS = 33; // A fast computer need not look more often than the camera does.
const FRAMES_A_LOOK = 5; // The outline follows every frame. Who is there, and their view, is looked at afresh in one of so many.
const JPEG_QUALITY = 0.95;
const AFTER_REFUSAL_MS = 3000;
const REPEAT_MS = 7000;
const WITHOUT_CAMERA = {
  NotAllowedError: "The browser was not allowed to use it. Allow that in the site's settings, or choose photos.",
  NotFoundError: "None was found. Choose photos instead.",
  NotReadableError: "Another program seems to be using it.",
};
const [video, overlay] = element("viewfinder").children;
let facingMode = "user";
let spoken = { text: "", at: 0 };

onClick("finish", () => element("camera").close());
onClick("flip", () => {
  facingMode = facingMode === "user" ? "environment" : "user";
  startCamera().catch(() => element("camera").close());
});

/** Guides the person through `facings`, and calls `keep` with each photo. Stopping early loses none. */
export async function takePhotos(facings, keep, offersSecondSet) {
  const dialog = element("camera");
  const closed = new Promise((resolve) => dialog.addEventListener("close", () => resolve(false), { once: true }));
  write("finish", "Stop");
  write("step", "");
  reveal("again", false);
  drawOutline(overlay, 1, {});
  dialog.showModal();
  tell("Starting"); // A phone speaks only if it first does so on a tap.
  const awake = navigator.wakeLock?.request().catch(() => null);
  try {
    await Promise.all([startCamera(), engine.loaded]);
    await takeSet(facings, keep);
    if (dialog.open && offersSecondSet) {
      tell("Done", true, "Done. You may take a second set, for a steadier result.");
      write("finish", "Finish");
      reveal("again", true);
      const again = new Promise((resolve) => (element("again").onclick = () => resolve(true)));
      if (await Promise.race([again, closed])) {
        reveal("again", false);
        await takeSet(facings, keep);
      }
    }
    if (dialog.open) tell("Done", true);
  } finally {
    stopCamera();
    dialog.close();
    (await awake)?.release();
  }
}

async function startCamera() {
  if (!navigator.mediaDevices) throw new Failure("No camera", "A browser gives its camera only to an https address.");
  stopCamera();
  try {
    const wish = { facingMode, width: { ideal: 1920 }, height: { ideal: 1440 }, resizeMode: "none" };
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: wish });
    await video.play();
  } catch (error) {
    throw new Failure("No camera", WITHOUT_CAMERA[error.name] ?? error.message);
  }
  // The person sees themselves as in a mirror. The photo is not mirrored.
  element("viewfinder").classList.toggle("mirrored", facingMode === "user");
  const devices = await navigator.mediaDevices.enumerateDevices();
  reveal("flip", devices.filter(({ kind }) => kind === "videoinput").length > 1);
}

function stopCamera() {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = null;
}

async function takeSet(facings, keep) {
  for (const [place, facing] of facings.entries()) {
    write("step", `Photo ${place + 1} of ${facings.length}: ${facing}`);
    const photo = await guided(facing);
    if (!photo) return;
    keep(photo);
  }
}

/** A photo that the whole model accepts, or nothing if the screen is closed first. */
async function guided(facing) {
  let [guide, frames] = [null, 0];
  while (element("camera").open) {
    if (video.srcObject?.active === false) throw new Failure("No camera", "It was switched off or unplugged.");
    if (video.readyState < video.HAVE_CURRENT_DATA || document.hidden) {
      guide = null; // It is starting, or its picture is stale.
      await pause(100);
      continue;
    }
    const size_px = [video.videoWidth, video.videoHeight];
    frames = guide ? frames + 1 : 0;
    const afresh = frames % FRAMES_A_LOOK === 0;
    guide ??= new Guide(facing, size_px[0] / size_px[1]);
    const [seen] = await Promise.all([engine.glance(smallFrame(), size_px, facing, afresh), pause(FRAME_MS)]);
    const { text, right, take } = guide.next(seen, performance.now());
    drawOutline(overlay, guide.aspect, model.checks[seen.check]?.sign === "nobody" ? {} : seen, right);
    if (!element("camera").open) break;
    tell(text, right);
    if (!take || !afresh) continue;
    const { photo, instruction } = await taken(facing);
    if (photo) return element("camera").open ? photo : null;
    tell(instruction);
    await pause(AFTER_REFUSAL_MS);
    guide = null;
  }
}

async function taken(facing) {
  const files = [];
  while (files.length < FRAMES) {
    files.push(wholeFrame(`${facing}.jpg`));
    await pause(BETWEEN_FRAMES_MS);
  }
  tell("Checking", true);
  const photos = [];
  for (const file of await Promise.all(files)) {
    const [seen] = (await engine.examine([file], {})).photos;
    const turned = seen.view && facingOf(seen.view) !== facing && { sign: "turned" };
    const check = passes(seen) ? turned : (checkOf(seen) ?? { instruction: "Try again" });
    if (check) return { instruction: instructionFor(check, facing) };
    photos.push({ file, seen, facing });
  }
  return { photo: photos.sort((one, other) => one.seen.order - other.seen.order)[(FRAMES - 1) / 2] };
}

const small = new OffscreenCanvas(model.glance_px ?? 1, model.glance_px ?? 1).getContext("2d", { willReadFrequently: true });

/** RGBA, squeezed into the square that a glance reads. */
function smallFrame() {
  small.drawImage(video, 0, 0, model.glance_px, model.glance_px);
  return small.getImageData(0, 0, model.glance_px, model.glance_px).data;
}

async function wholeFrame(name) {
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
  canvas.getContext("2d").drawImage(video, 0, 0);
  return new File([await canvas.convertToBlob({ type: "image/jpeg", quality: JPEG_QUALITY })], name);
}

function tell(text, right = false, aloud = text) {
  write("instruction", text);
  element("instruction").className = right ? (/^\d$/.test(text) ? "right count" : "right") : "";
  if (!globalThis.speechSynthesis || (aloud === spoken.text && performance.now() - spoken.at < REPEAT_MS)) return;
  spoken = { text: aloud, at: performance.now() };
  // Some voices are made on a company's server. None of those is used.
  const voices = speechSynthesis.getVoices();
  const own = voices.filter(({ localService }) => localService);
  if (voices.length && !own.length) return;
  const voice = own.find(({ lang }) => lang.startsWith("en")) ?? own[0] ?? null;
  speechSynthesis.cancel();
  speechSynthesis.speak(Object.assign(new SpeechSynthesisUtterance(aloud), { voice, lang: "en" }));
}
