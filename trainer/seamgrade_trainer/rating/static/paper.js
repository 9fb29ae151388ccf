// The page never reloads: keys typed meanwhile would be lost, and specimen 12 would become specimen 2.

import { post } from "./post.js";

const form = document.getElementById("paper");
const { specimen, grade } = form.elements;
let saving = Promise.resolve();

function element(tag, className, textContent) {
  return Object.assign(document.createElement(tag), { className, textContent });
}

function showLeft({ count, first }) {
  document.getElementById("left").textContent = count ? `${count} still to grade` : "Every specimen has a grade";
  const names = first.map((name) => element("span", "badge muted", name));
  document.getElementById("names").replaceChildren(...names, count > first.length ? "…" : "");
}

async function save(typed) {
  try {
    const saved = await post(typed);
    showLeft(saved.left);
    // A change stands out, since it may come of a mistyped number.
    if (saved.before === null || saved.before === saved.grade) {
      return element("li", "banner good", `Specimen ${saved.specimen}: grade ${saved.grade}`);
    }
    return element("li", "banner warn", `Specimen ${saved.specimen}: changed from ${saved.before} to ${saved.grade}`);
  } catch (error) {
    return element("li", "banner bad", `Specimen ${typed.specimen}: not saved. ${error.message}`);
  }
}

specimen.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !specimen.value.trim()) return;
  event.preventDefault();
  grade.focus();
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = { specimen: specimen.value, grade: grade.value };
  form.reset();
  specimen.focus();
  saving = saving.then(async () => document.getElementById("typed").prepend(await save(typed)));
});

showLeft(JSON.parse(form.dataset.left));
