// Dragging on the live view fills in the forms for the region and the scale.

const EDGES = { left: "x", top: "y", width: "width", height: "height" };
const LEAST_DRAG = 2; // In per cent: anything shorter was a tap.

export function offerMarks(svg, region, scale) {
  const [box, line] = svg.children;
  let start;

  // In per cent of the picture, to a tenth.
  function place(event) {
    const { left, top, width, height } = svg.getBoundingClientRect();
    const within = (fraction) => Math.round(1000 * Math.min(Math.max(fraction, 0), 1)) / 10;
    return { x: within((event.clientX - left) / width), y: within((event.clientY - top) / height) };
  }

  function drawRegion() {
    for (const [field, attribute] of Object.entries(EDGES)) {
      box.setAttribute(attribute, `${Math.max(parseFloat(region.elements[field].value.replace(",", ".")) || 0, 0)}%`);
    }
  }

  function markRegion(from, to) {
    const values = [Math.min(from.x, to.x), Math.min(from.y, to.y), Math.abs(to.x - from.x), Math.abs(to.y - from.y)];
    Object.keys(EDGES).forEach((field, at) => (region.elements[field].value = Number(values[at].toFixed(1))));
    drawRegion();
  }

  function markRuler(from, to) {
    for (const [name, value] of Object.entries({ x1: from.x, y1: from.y, x2: to.x, y2: to.y })) {
      line.setAttribute(name, `${value}%`);
    }
    const [widthPx, heightPx] = (svg.closest(".view").dataset.size ?? "0,0").split(",");
    scale.elements.length_px.value = (Math.hypot((to.x - from.x) * widthPx, (to.y - from.y) * heightPx) / 100).toFixed(1);
  }

  svg.addEventListener("pointerdown", (event) => {
    start = place(event);
    svg.setPointerCapture(event.pointerId);
  });
  svg.addEventListener("pointermove", (event) => {
    const end = place(event);
    if (!svg.hasPointerCapture(event.pointerId) || Math.hypot(end.x - start.x, end.y - start.y) < LEAST_DRAG) return;
    const ruler = document.querySelector('[name="tool"]:checked').value === "scale";
    (ruler ? markRuler : markRegion)(start, end);
  });
  region.addEventListener("input", drawRegion);
  drawRegion();
}
