// The exam's photos, each with the outline that was read and its own verdict.
import { element, facingOf, model, rules } from "./dom.js";
import { passes } from "./exam.js";

const MASK = { width: 192, height: 288 };
const [ACCEPTED, REFUSED] = ["#00d9ff", "#ff7a45"];
const LONG_SIDE_PX = 720;
const tiles = new WeakMap(); // so that a click is not lost to a redrawn button

/** The check that a photo failed, by its reason. */
export const checkOf = ({ reason }) => model.checks.find((check) => check?.reason === reason);

export function showPhotos(photos, { replace, remove }) {
  const nodes = photos.map((photo) => {
    if (!tiles.has(photo)) {
      const tile = element("tile").content.firstElementChild.cloneNode(true);
      tile.querySelector(".replace").addEventListener("click", () => replace(photo));
      tile.querySelector(".remove").addEventListener("click", () => remove(photo));
      tiles.set(photo, tile);
    }
    return filled(tiles.get(photo), photo);
  });
  const shown = element("photos").children;
  if (nodes.length !== shown.length || nodes.some((node, place) => node !== shown[place])) element("photos").replaceChildren(...nodes);
}

function filled(tile, { file, seen }) {
  const part = (selector) => tile.querySelector(selector);
  part(".name").textContent = file.name;
  if (!seen) return tile;
  tile.classList.toggle("refused", !passes(seen));
  part(".verdict").textContent = passes(seen) ? `✓ ${facingOf(seen.view)}` : rules.causes[seen.status];
  showPicture(tile, seen);
  return tile;
}

export function showPicture(figure, seen) {
  const [image, canvas] = figure.querySelector(".picture").children;
  if (!seen.url || image.src === seen.url) return;
  image.src = seen.url;
  drawOutline(canvas, seen.width_px / seen.height_px, seen, passes(seen));
}

/** `box` and `window` are in fractions of the picture. A model without the person finder has no `mask`. */
export function drawOutline(canvas, aspect, { box, mask, window }, accepted) {
  const [width, height] = [Math.min(aspect, 1), Math.min(1 / aspect, 1)].map((share) => Math.round(share * LONG_SIDE_PX));
  const pen = Object.assign(canvas, { width, height }).getContext("2d");
  const inPixels = ([left, top, right, bottom]) => [left * width, top * height, (right - left) * width, (bottom - top) * height];
  Object.assign(pen, { strokeStyle: accepted ? ACCEPTED : REFUSED, fillStyle: accepted ? ACCEPTED : REFUSED, lineWidth: 4 });
  if (!box) return;
  if (!mask) return pen.strokeRect(...inPixels(box));
  const pixels = new ImageData(MASK.width, MASK.height);
  mask.forEach((level, place) => (pixels.data[4 * place + 3] = 4 * level - 384));
  const body = new OffscreenCanvas(MASK.width, MASK.height);
  body.getContext("2d").putImageData(pixels, 0, 0);
  // The body is drawn a little to each side, and then cut out of that.
  const [x, y, ...size] = inPixels(window);
  for (const [dx, dy] of [[-3, -3], [-3, 3], [3, -3], [3, 3]]) pen.drawImage(body, x + dx, y + dy, ...size);
  pen.globalCompositeOperation = "destination-out";
  pen.drawImage(body, x, y, ...size);
  pen.globalCompositeOperation = "source-in";
  pen.fillRect(0, 0, width, height);
}
