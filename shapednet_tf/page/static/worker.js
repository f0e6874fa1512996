// LiteRT, off the page's thread, so that the picture and the voice go on while a photo is read.
// It is a classic worker, since LiteRT loads its WebAssembly with importScripts.
const RUNTIME = new URL("litert/", location).href;
const MOST_THREADS = 4;
let litert, canvases, compiled, model, rules, memory;
let queue = Promise.resolve();

const jobs = {
  async load(...given) {
    [model, rules] = given;
    [litert, canvases] = await Promise.all([import(`${RUNTIME}index.js`), import("./canvas.js")]);
    const threads = crossOriginIsolated && (await litert.supportsFeature("relaxedSimd"));
    const script = `${RUNTIME}litert_wasm_${threads ? "threaded" : "compat"}_internal.js`;
    self.Module = { locateFile: (name) => RUNTIME + name, mainScriptUrlOrBlob: script, printErr() {} };
    await litert.loadLiteRt(script);
    const response = await fetch("shapednet.tflite");
    if (!response.ok) throw new Error(`shapednet.tflite: ${response.status}`);
    const numThreads = threads ? Math.min(navigator.hardwareConcurrency, MOST_THREADS) : 1;
    compiled = await litert.loadAndCompile(new Uint8Array(await response.arrayBuffer()), { accelerator: "wasm", cpuOptions: { numThreads } });
  },

  async read(file, inputs) {
    const { fault, pixels, aspect, size_px, url } = await canvases.readCanvas(file, model.canvas_px, rules.jpeg_ratios);
    return fault ? { fault } : { ...(await run("canvas", { canvas: pixels, ...sizes(aspect, size_px), inputs })), size_px, url };
  },

  // LiteRT cannot resize a tensor here, so every exam is filled up to the most photos.
  combine(each, inputs) {
    const evidence = new Float32Array(rules.most_photos * each[0].length);
    each.forEach((numbers, place) => evidence.set(numbers, place * numbers.length));
    return run("exam", { evidence, inputs });
  },

  async glance(rgba, size_px, wanted, afresh) {
    const frame = { canvas: canvases.withoutAlpha(rgba), ...sizes(size_px[0] / size_px[1], size_px), wanted };
    if (afresh) ({ memory } = await run("look", frame));
    return run("glance", { ...frame, memory });
  },
};

const sizes = (aspect, size_px) => ({ aspect: Float32Array.of(aspect), size_px: Float32Array.from(size_px) });

async function run(name, arrays) {
  const signature = compiled.signatures[name];
  const inputs = Object.fromEntries(signature.getInputDetails().map(({ name, shape }) => [name, new litert.Tensor(arrays[name], shape)]));
  const outputs = await signature.run(inputs);
  const found = Object.fromEntries(Object.entries(outputs).map(([name, tensor]) => [name, tensor.toTypedArray().slice()]));
  for (const tensor of [...Object.values(inputs), ...Object.values(outputs)]) tensor.delete();
  return found;
}

onmessage = ({ data: { number, name, values } }) => {
  queue = queue
    .then(() => jobs[name](...values))
    .then(
      (result) => postMessage({ number, result }),
      (error) => postMessage({ number, error: error.message || `${error}` }),
    );
};
