// One person's exam. The page holds one at a time, and the next person always gets a new one.
//
// Two rules keep a number with its own person. Whatever changes the photos or the measures drops the answer at
// once. And measures that have gone with photos are locked, so nothing is typed over them unawares.
import { Failure, rules } from "./dom.js";

const PATIENCE_MS = 60_000;

export class Exam {
  photos = []; // each has its `file`, and what was `seen` in it
  measures = {}; // those that last went with the photos
  locked = false;
  begun = false; // whether it has ever had a photo. If so, it is somebody's even with none left
  earlier = null; // a saved visit of this person
  answer = null;
  failure = null;
  #asking = null;

  /** `examine(files, measures, signal)` gives an answer. `changed()` is called after every change. */
  constructor(number, examine, changed) {
    Object.assign(this, { number, examine, changed });
  }

  get waiting() {
    return this.#asking !== null;
  }

  get files() {
    return this.photos.map(({ file }) => file);
  }

  /** Which photos have been refused for what they show. */
  get refused() {
    return this.photos.filter(({ seen }) => seen && !passes(seen));
  }

  setPhotos(photos) {
    this.photos = photos;
    this.begun = true;
    this.drop();
  }

  unlock() {
    this.locked = false;
    this.drop();
  }

  drop(failure = null) {
    this.#asking?.abort();
    Object.assign(this, { answer: null, failure });
    this.#asking = null;
    this.changed();
  }

  /** The answer for the photos as they are now. One that comes after a later change is never shown. */
  async ask(measures) {
    if (!this.photos.length) return;
    this.drop();
    const [asking, photos] = [(this.#asking = new AbortController()), this.photos];
    Object.assign(this, { measures, locked: true });
    this.changed();
    const timer = setTimeout(() => this.#asking === asking && this.drop(noAnswer("It took over a minute.")), PATIENCE_MS);
    try {
      const answer = await this.examine(this.files, measures, asking.signal);
      if (this.#asking !== asking) return;
      photos.forEach((photo, place) => (photo.seen = answer.photos[place]));
      this.#asking = null;
      Object.assign(this, { answer, locked: answer.status !== "missing_inputs" });
      this.changed();
    } catch (error) {
      if (this.#asking === asking) this.drop(error instanceof Failure ? error : noAnswer(error.message));
    } finally {
      clearTimeout(timer);
    }
  }
}

/** Whether a photo passes its own checks. Those of the whole exam come later. */
export const passes = ({ status }) => status === "ok" || rules.of_exam.includes(status);

export const noAnswer = (message) => new Failure("No answer", message, true);
