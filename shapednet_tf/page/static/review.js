// `shapednet review`: each exam's photos are read as it comes into view.
import { every, write } from "./dom.js";
import { post, withMask } from "./on_server.js";
import { showPicture } from "./photos.js";

async function attempt(card, action) {
  const alert = card.querySelector("[role=alert]");
  try {
    await action(card.dataset.exam);
    alert.textContent = "";
  } catch (failure) {
    alert.textContent = failure.message;
  }
}

const watcher = new IntersectionObserver((entries) => {
  for (const { target: card } of entries.filter(({ isIntersecting }) => isIntersecting)) {
    watcher.unobserve(card);
    attempt(card, async (exam) => {
      const photos = await post("photos", "", { exam });
      card.querySelectorAll("figure").forEach((figure, place) => showPicture(figure, withMask(photos[place])));
    });
  }
});

for (const card of every("article")) {
  watcher.observe(card);
  const form = card.querySelector("form");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const excludes = !card.classList.contains("excluded");
    attempt(card, async (exam) => {
      write("saved", await post("exclude", "", { exam, reason: excludes ? form.reason.value : "" }));
      card.classList.toggle("excluded", excludes);
      form.reason.readOnly = excludes;
      form.querySelector("button").textContent = excludes ? "Put back" : "Exclude";
    });
  });
}
