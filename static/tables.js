// A table that is too wide for its place becomes a list of its rows (see tables.css). That depends on its content and
// on the reader's text size, which no media query knows. Without this, such a table scrolls by itself.
(() => {
  function label(table) {
    const headings = [...(table.tHead?.rows[0]?.cells ?? [])];
    const names = headings.map((cell) => {
      const copy = cell.cloneNode(true);
      copy.querySelectorAll(".visually-hidden, .sortoptions").forEach((unseen) => unseen.remove());
      return copy.textContent.trim();
    });
    for (const cell of table.querySelectorAll(":scope > :is(tbody, tfoot) > tr > *")) {
      const filled = cell.textContent.trim() || cell.querySelector("input, select, textarea, svg, img");
      if (filled && cell.colSpan === 1 && names[cell.cellIndex]) cell.dataset.label = names[cell.cellIndex];
    }
  }

  function fit() {
    for (const table of document.querySelectorAll("main table")) {
      const place = table.parentElement;
      table.classList.remove("stacked");
      if (place.scrollWidth <= place.clientWidth + 1) continue;
      label(table);
      table.classList.add("stacked");
    }
  }

  fit();
  addEventListener("resize", fit);
  for (const type of ["htmx:afterSwap", "htmx:afterSettle", "formset:added", "toggle"]) {
    document.addEventListener(type, fit, true);
  }
  // One letter wide, so it changes with the text size.
  const probe = document.body.appendChild(document.createElement("div"));
  probe.className = "text-size-probe";
  new ResizeObserver(fit).observe(probe);
})();
