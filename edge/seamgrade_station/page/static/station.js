// Starts whichever live parts the page has.
import { offerMarks } from "./marks.js";
import { keepFilled } from "./polling.js";
import { followVerdict } from "./verdict.js";
import { followView } from "./view.js";

const part = (id) => document.getElementById(id);

if (part("verdict")) followVerdict(part("verdict"), part("notices"), part("recent"));
if (part("view")) followView(part("view"));
if (part("marks")) offerMarks(part("marks"), part("region"), part("scale"));
if (part("specimens")?.dataset.source) keepFilled(part("specimens"));

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) {
    event.preventDefault();
  } else if ("quiet" in form.dataset) {
    event.preventDefault();
    // The verdict panel shows what came of it, or that there is no contact.
    fetch(form.action, { method: "POST" }).catch(() => {});
  }
});
