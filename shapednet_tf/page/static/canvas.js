// From a file to the canvas that the model reads, as images/canvas.py makes it. A browser's own resize differs
// from browser to browser, and would move the estimate.
const MOST_PIXELS = 64e6;
const PREVIEW_PX = 1200;
const CHANNELS = 3;
const PHOTO_START = /^(\xff\xd8|\x89PNG|RIFF.{4}WEBP|.{4}ftyp)/s;
const UNREAD =
  "This browser cannot read the file as a photo. It may be cut short, or a HEIC: save it as a JPEG, or use the camera.";

/** The `pixels`, `aspect` and `size_px` of a canvas, with the `url` of a preview; or else a `fault`. */
export async function readCanvas(file, side, jpegRatios) {
  const options = { imageOrientation: "from-image", colorSpaceConversion: "none", premultiplyAlpha: "none" };
  // The file's first bytes tell its format. A browser reads more of those than `predict` does.
  const start = String.fromCharCode(...new Uint8Array(await file.slice(0, 12).arrayBuffer()));
  const photo = PHOTO_START.test(start) && (await createImageBitmap(file, options).catch(() => null));
  if (!photo) return { fault: UNREAD };
  const size_px = [photo.width, photo.height];
  if (photo.width * photo.height > MOST_PIXELS) return { fault: `The photo has over ${MOST_PIXELS / 1e6} megapixels; save a smaller copy.` };
  const ratio = (start.startsWith("\xff\xd8") && jpegRatios.find((ratio) => Math.max(...size_px) / ratio >= side)) || 1;
  const { pixels, width, height } = reduced(drawn(photo, ...size_px).getImageData(0, 0, ...size_px), ratio);
  const strip = resampled(pixels, 1, height, width * CHANNELS, side);
  const url = await preview(photo);
  photo.close();
  return { pixels: resampled(strip, side, width, CHANNELS, side), aspect: width / height, size_px, url };
}

export function withoutAlpha(rgba) {
  return reduced({ data: rgba, width: rgba.length / 4, height: 1 }, 1).pixels;
}

function drawn(photo, width, height) {
  const pen = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  pen.imageSmoothingQuality = "high";
  pen.drawImage(photo, 0, 0, width, height);
  return pen;
}

async function preview(photo) {
  const scale = Math.min(1, PREVIEW_PX / Math.max(photo.width, photo.height));
  const { canvas } = drawn(photo, Math.ceil(photo.width * scale), Math.ceil(photo.height * scale));
  return new FileReaderSync().readAsDataURL(await canvas.convertToBlob({ type: "image/jpeg" }));
}

/** RGB means of blocks, which is near to how a JPEG is decoded at a fraction of its size. */
function reduced({ data, width: fullWidth, height: fullHeight }, ratio) {
  const [width, height] = [Math.ceil(fullWidth / ratio), Math.ceil(fullHeight / ratio)];
  const pixels = new Uint8Array(width * height * CHANNELS);
  for (let y = 0, place = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      let red = 0, green = 0, blue = 0;
      for (let down = 0; down < ratio; down++) {
        const row = Math.min(y * ratio + down, fullHeight - 1) * fullWidth;
        for (let across = 0; across < ratio; across++) {
          const source = 4 * (row + Math.min(x * ratio + across, fullWidth - 1));
          red += data[source];
          green += data[source + 1];
          blue += data[source + 2];
        }
      }
      pixels[place++] = red / ratio ** 2 + 0.5;
      pixels[place++] = green / ratio ** 2 + 0.5;
      pixels[place++] = blue / ratio ** 2 + 0.5;
    }
  }
  return { pixels, width, height };
}

/** From [outer, length, inner] to [outer, count, inner], with a triangle filter that widens as it shrinks. */
function resampled(source, outer, length, inner, count) {
  const result = new Uint8Array(outer * count * inner);
  const step = length / count;
  const reach = Math.max(step, 1);
  for (let place = 0; place < count; place++) {
    const centre = (place + 0.5) * step;
    const first = Math.max(Math.trunc(centre - reach + 0.5), 0);
    const taps = Math.min(Math.trunc(centre + reach + 0.5), length) - first;
    const weights = Float64Array.from({ length: taps }, (_, tap) => Math.max(0, 1 - Math.abs((first + tap + 0.5 - centre) / reach)));
    const total = weights.reduce((sum, weight) => sum + weight);
    for (let line = 0; line < outer; line++) {
      const from = (line * length + first) * inner;
      const to = (line * count + place) * inner;
      for (let at = 0; at < inner; at++) {
        let sum = 0;
        for (let tap = 0; tap < taps; tap++) sum += weights[tap] * source[from + tap * inner + at];
        result[to + at] = sum / total + 0.5;
      }
    }
  }
  return result;
}
