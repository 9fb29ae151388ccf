// Asking the station again and again: one request at a time, and none from a hidden tab.

const RETRY_MS = 1000;
const PATIENCE_MS = 8000;

export async function ask(url) {
  const answer = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!answer.ok) throw new Error(`${url}: ${answer.status}`);
  return answer;
}

// `step` returns how many milliseconds to wait before the next one.
export async function repeat(step, failed = () => {}) {
  for (;;) {
    let pause = RETRY_MS;
    try {
      if (!document.hidden) pause = await step();
    } catch {
      failed();
    }
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

// Fills an element with HTML that the station has rendered, and escaped.
export async function fill(element) {
  const html = await (await ask(element.dataset.source)).text();
  if (html !== element.filledWith) element.innerHTML = element.filledWith = html;
}

export function keepFilled(element) {
  repeat(async () => {
    await fill(element);
    return 700;
  });
}
