// Zooms the flame graph to a frame that is clicked, and spells out the frame under the pointer,
// since a phone shows no tooltips.
(() => {
  "use strict";
  const graph = document.querySelector(".flame"), caption = document.getElementById("frame");
  const NARROWEST_LABEL = 24; // pixels
  const frames = Array.from(document.querySelectorAll(".frame"), node => {
    const [x, y, width] = ["x", "y", "width"].map(name => parseFloat(node.getAttribute(name)));
    return {node, x, y, width};
  });
  if (!frames.length)
    return;

  let focus = frames[0];
  const holds = (outer, inner) => Math.abs(inner.x + inner.width / 2 - outer.x - outer.width / 2) < outer.width / 2;

  function draw() {
    const pixels = graph.getBoundingClientRect().width / 100;
    for (const frame of frames) {
      const isCaller = frame.y > focus.y;
      const width = isCaller ? 100 : 100 * frame.width / focus.width;
      frame.node.setAttribute("x", `${isCaller ? 0 : 100 * (frame.x - focus.x) / focus.width}%`);
      frame.node.setAttribute("width", `${width}%`);
      frame.node.classList.toggle("caller", isCaller);
      frame.node.classList.toggle("away", isCaller ? !holds(frame, focus) : !holds(focus, frame));
      frame.node.classList.toggle("narrow", width * pixels < NARROWEST_LABEL);
    }
  }

  for (const frame of frames) {
    frame.node.addEventListener("click", () => {
      focus = frame;
      draw();
    });
    frame.node.addEventListener("pointerenter", () => {
      caption.textContent = frame.node.querySelector("title").textContent.replace("\n", ": ");
    });
  }
  caption.textContent = "Click a frame to zoom in, and the lowest to zoom out.";
  addEventListener("resize", draw);
  draw();
})();
