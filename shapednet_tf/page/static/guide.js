// From what each glance shows to the one thing to say, and the moment to take the photo. It touches no screen.
import { model } from "./dom.js";

const TURN = { front: "Face the camera", side: "Turn to your side", back: "Turn your back" };
const HOLD = "Hold still";
const BEFORE_FRAMING = ["nobody", "dark", "second"];
// In fractions of the frame.
const EDGE = 0.008;
const LEAST_HEIGHT = 0.55;
const STILL = 0.03; // of the person's height: how far their box may wander in the countdown
const SURE_MS = 300; // A fault must last this long to count, so one odd frame neither nags nor stops the count.
const SETTLE_MS = 1000;
const COUNT = 3;

export const instructionFor = (check, facing) => (check.sign === "turned" ? TURN[facing] : check.instruction);

export class Guide {
  #said;
  #fault = { text: null, since: 0 };
  #still = null; // where the person has stood rightly, and since when

  constructor(facing, aspect) {
    Object.assign(this, { facing, aspect });
    this.#said = TURN[facing];
  }

  /** What to show: a `text`, whether the person stands `right`, and whether to `take` the photo now. */
  next({ check, box }, now) {
    const text = this.#faultIn(model.checks[check], box);
    if (text !== this.#fault.text) this.#fault = { text, since: now, began: this.#fault.text ? this.#fault.began : now };
    if (text) {
      if (now - this.#fault.began >= SURE_MS) this.#still = null;
      if (now - this.#fault.since >= SURE_MS) this.#said = text;
      if (!this.#still) return { text: this.#said, right: false };
    } else if (!this.#still || this.#moved(box)) {
      this.#still = { box, since: now };
    }
    this.#said = HOLD;
    const left = Math.ceil(COUNT - (now - this.#still.since - SETTLE_MS) / 1000);
    return { text: left > COUNT ? HOLD : `${Math.max(left, 1)}`, right: true, take: left <= 0 && !text };
  }

  #faultIn(check, [left, top, right, bottom]) {
    if (BEFORE_FRAMING.includes(check?.sign)) return check.instruction;
    const [atLeft, atRight] = [left < EDGE, right > 1 - EDGE];
    if (top < EDGE || bottom > 1 - EDGE || (atLeft && atRight)) return "Step back";
    if (atLeft || atRight) return "Move to the middle";
    if (bottom - top < LEAST_HEIGHT && check?.sign !== "cut") return "Come closer";
    return check ? instructionFor(check, this.facing) : null;
  }

  #moved(box) {
    const first = this.#still.box;
    return box.some((edge, side) => Math.abs(edge - first[side]) * (side % 2 ? 1 : this.aspect) > STILL * (first[3] - first[1]));
  }
}
