// The panel that repeats the lamps. An answer is trusted for a moment from when it was asked for, so a
// dead link, a stopped station or a phone that slept leaves "No contact", never an old pass.
import { ask, fill, repeat } from "./polling.js";

const TRUSTED_MS = 1500;
const PAUSE_MS = 400;
const NO_CONTACT = { tone: "muted", headline: "No contact", detail: "Read the lamps" };

export function followVerdict(panel, notices, recent) {
  let expiry, last;
  const forget = () => show(panel, NO_CONTACT);
  document.addEventListener("visibilitychange", forget);
  addEventListener("pagehide", forget);

  repeat(async () => {
    const asked = Date.now(); // Unlike performance.now(), this runs on while a phone sleeps.
    const now = await (await ask(panel.dataset.source)).json();
    const left = TRUSTED_MS - Math.abs(Date.now() - asked);
    clearTimeout(expiry);
    expiry = setTimeout(forget, left);
    show(panel, left > 0 && !document.hidden ? now : NO_CONTACT);
    list(notices, now.notices);
    last = now.last;
    return PAUSE_MS;
  }, forget);

  // Each new picture costs the station a drawing, so the list rests longer the faster results come.
  let listed = "nothing yet";
  let rest = 0;
  repeat(async () => {
    if (last === undefined || last === listed) {
      rest = 0;
      return PAUSE_MS / 2;
    }
    const wanted = last;
    await fill(recent);
    listed = wanted;
    return (rest = Math.min(2 * rest + 1000, 10000));
  });
}

function show(panel, { tone, headline, detail }) {
  panel.className = `verdict ${tone}`;
  // A screen reader speaks each change, so the same text is not written twice.
  [headline, detail].forEach((text, at) => {
    if (panel.children[at].textContent !== text) panel.children[at].textContent = text;
  });
}

function list(notices, texts) {
  if (notices.textContent === texts.join("")) return;
  const banner = (textContent) => Object.assign(document.createElement("p"), { className: "banner warn", textContent });
  notices.replaceChildren(...texts.map(banner));
}
