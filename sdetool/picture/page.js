// Adds the filter, links to the sections, and readings under the pointer. The page is whole
// without it, and it does no arithmetic on totals.
(() => {
  "use strict";
  const bar = document.querySelector("nav"), input = bar.querySelector("input");
  const events = Array.from(document.querySelectorAll(".event"),
                            node => ({node, name: node.querySelector("code").textContent.toLowerCase()}));

  // An event stays if its name has any of the words, in which * stands for any text.
  function filter() {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean).map(word => word.split("*"));
    const has = (name, pieces) => {
      let place = 0;
      return pieces.every(piece => {
        const found = name.indexOf(piece, place);
        place = found + piece.length;
        return found >= 0;
      });
    };
    for (const {node, name} of events)
      node.hidden = words.length > 0 && !words.some(pieces => has(name, pieces));

    const count = selector => document.querySelectorAll(selector).length;
    bar.querySelector("output").value = words.length ? `${count("tr.event:not([hidden])")} of ${count("tr.event")}` : "";
  }

  function addReadings(chart) {
    const {from, to} = chart.closest("section").dataset;
    const plot = chart.querySelector(".plot"), reading = document.createElement("span");

    reading.className = "reading";
    chart.previousElementSibling.append(reading);
    chart.addEventListener("pointermove", pointer => {
      const steps = chart.dataset.steps.split(",").slice(0, -1), box = plot.getBoundingClientRect();
      const step = Math.floor((pointer.clientX - box.left) / box.width * steps.length);
      const [mean, min, max] = (steps[step] || "").split(" ");
      const width = (to - from) / steps.length, time = Number(from) + (step + 0.5) * width;
      const digits = Math.min(Math.max(Math.ceil(-Math.log10(width)), 0), 9);

      reading.textContent = mean ? `${time.toFixed(digits)} s: ${mean}${min ? ` (${min} to ${max})` : ""}` : "";
    });
    chart.addEventListener("pointerleave", () => reading.replaceChildren());
  }

  for (const section of document.querySelectorAll("section")) {
    const link = bar.appendChild(document.createElement("a"));
    link.href = `#${section.id}`;
    link.textContent = section.querySelector("h2").textContent;
  }
  document.querySelectorAll("[data-steps]").forEach(addReadings);
  input.value = new URLSearchParams(location.search).get("filter") ?? "";
  input.addEventListener("input", filter);
  filter();
  bar.hidden = false;
})();
