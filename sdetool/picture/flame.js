// Zooms the flame graph to a frame that is clicked, and spells out the frame under the pointer,
// since a phone shows no tooltips.
(() => {
  "use strict";
  const graph = document.querySelector(".flame"), caption = document.getElementById("frame");
  const LETTER = 7, FEWEST_LETTERS = 4; // the first is in pixels, and about right for most fonts
  const frames = Array.from(document.querySelectorAll(".frame"), node => {
    const [x, y, width] = ["x", "y", "width"].map(name => parseFloat(node.getAttribute(name)));
    const label = node.querySelector("text");
    return {node, x, y, width, label, letters: Array.from(label.textContent)};
  });
  if (!frames.length)
    return;

  let focus = frames[0];
  const holds = (outer, inner) => Math.abs(inner.x + inner.width / 2 - outer.x - outer.width / 2) < outer.width / 2;

  function shortened(letters, room) {
    if (letters.length <= room)
      return letters.join("");
    return room < FEWEST_LETTERS ? "" : `${letters.slice(0, room - 1).join("")}\u2026`;
  }

  // SVG does not wrap text, and a line that ran off the edge could show half a number.
  function shrinkToFit(line) {
    if (line.parentNode !== document.documentElement)
      return;
    line.style.fontSize = "";
    const excess = line.getComputedTextLength() / (0.97 * innerWidth);
    if (excess > 1)
      line.style.fontSize = `${parseFloat(getComputedStyle(line).fontSize) / excess}px`;
  }

  function draw() {
    const pixels = graph.width.baseVal.value / 100;
    for (const frame of frames) {
      const isCaller = frame.y > focus.y;
      const width = isCaller ? 100 : 100 * frame.width / focus.width;
      frame.node.setAttribute("x", `${isCaller ? 0 : 100 * (frame.x - focus.x) / focus.width}%`);
      frame.node.setAttribute("width", `${width}%`);
      frame.node.classList.toggle("caller", isCaller);
      frame.node.classList.toggle("away", isCaller ? !holds(frame, focus) : !holds(focus, frame));
      frame.label.textContent = shortened(frame.letters, Math.floor(width * pixels / LETTER) - 1);
    }
    document.querySelectorAll(".flame-file > text").forEach(shrinkToFit);
  }

  for (const frame of frames) {
    frame.node.addEventListener("click", () => {
      focus = frame;
      draw();
    });
    frame.node.addEventListener("pointerenter", () => {
      caption.textContent = frame.node.querySelector("title").textContent.replace("\n", ": ");
      shrinkToFit(caption);
    });
  }
  caption.textContent = "Click a frame to zoom in, and the lowest to zoom out.";
  addEventListener("resize", draw);
  draw();
})();
