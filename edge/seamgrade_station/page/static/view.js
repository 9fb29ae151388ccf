// The live view, and the meters where the page has them.
import { ask, repeat } from "./polling.js";

const percent = (fraction, decimals = 0) => `${(100 * fraction).toFixed(decimals)} %`;

export function followView(figure) {
  const picture = figure.querySelector("img");
  const caption = figure.querySelector("figcaption");
  let sharpest = 0;

  function label(note, tone, live) {
    caption.textContent = note;
    caption.className = `badge ${tone}`;
    figure.classList.toggle("stale", !live);
  }

  picture.addEventListener("load", () => {
    picture.hidden = false;
    figure.style.setProperty("--aspect", picture.naturalWidth / picture.naturalHeight);
  });

  repeat(
    async () => {
      const view = await (await ask(figure.dataset.source)).json();
      label(view.note, view.seam ? "accent" : "warn", Boolean(view.picture));
      if (view.picture) {
        picture.src = view.picture;
        figure.dataset.size = view.size_px;
        sharpest = Math.max(sharpest, view.focus);
        showMeters(view, sharpest);
      }
      return 1000 * view.pause_s;
    },
    () => label("No contact", "muted", false),
  );
}

// How much detail there is depends on the cloth, so focus is shown against the best seen since the page opened.
function showMeters({ focus, exposure, glare }, sharpest) {
  const sharp = sharpest ? focus / sharpest : 0;
  const light = exposure < 0.25 ? "too dark" : exposure > 0.75 ? "too bright" : "good";
  showMeter("focus", sharp, sharp > 0.9, `${percent(sharp)} of the best so far`);
  showMeter("exposure", exposure, light === "good", `${percent(exposure)}, ${light}`);
  showMeter("glare", glare * 20, glare < 0.01, `${percent(glare, 1)}, ${glare < 0.01 ? "good" : "move the lamp"}`);
}

function showMeter(id, level, good, text) {
  const meter = document.getElementById(id);
  if (!meter) return;
  meter.className = `meter ${good ? "good" : "warn"}`;
  meter.querySelector("progress").value = level;
  meter.querySelector("output").value = text;
}
