// `app --collect`: the page files each exam under an id, and says who is done.
import { element, fillTable, made, write } from "./dom.js";

const field = (name) => element("form").elements[name];
// As schema/ids.py compares ids. Here it only gives an early warning: the server decides.
const keyOf = (text) => text.normalize("NFKC").toLowerCase().replace(/\s|(?<!\d)0+(?=\d)|(?<=\d)\.0$/g, "");
let done = [];

export const who = () => ({ subject_id: field("subject_id").value.trim(), visit: field("visit").value.trim() });

/** The visit stays, as it is most often the same for the next person. */
export function forgetWho() {
  field("subject_id").value = "";
  field("visit").value ||= "1";
}

export function warningOfRepeat() {
  const { subject_id, visit } = who();
  const earlier = done.find((exam) => keyOf(exam.subject_id) === keyOf(subject_id) && keyOf(exam.visit) === keyOf(visit));
  return earlier ? `${earlier.subject_id} is done already for visit ${earlier.visit}, on ${earlier.date}.` : "";
}

export function showDone(exams) {
  done = exams;
  write("done-count", `Done: ${exams.length}`);
  const rows = exams.map(({ subject_id, visit, date, photos }) => [subject_id, visit, date, `${photos}`]);
  fillTable("done", ["Id", "Visit", "Date", "Photos"], rows.reverse());
  element("visit-names").replaceChildren(...[...new Set(exams.map(({ visit }) => visit))].map((value) => made("option", { value })));
}

export function showFiled(text, failed = false) {
  write("filed", text);
  element("filed").classList.toggle("failed", failed);
}
