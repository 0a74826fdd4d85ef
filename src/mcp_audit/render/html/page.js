for (const header of document.querySelectorAll(".sortable th")) {
  header.addEventListener("click", () => {
    const body = header.closest("table").tBodies[0];
    const isFigure = header.classList.contains("figure");
    const sorted = header.getAttribute("aria-sort");
    const descends = sorted ? sorted === "ascending" : isFigure;
    for (const other of header.parentNode.children) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", descends ? "descending" : "ascending");
    const rows = [...body.rows].map((row) => [row.cells[header.cellIndex].textContent, row]);
    const figure = (text) => Number(text.replaceAll(",", ""));
    rows.sort(([a], [b]) => (isFigure ? figure(a) - figure(b) : a.localeCompare(b)) * (descends ? -1 : 1));
    body.replaceChildren();
    for (const [, row] of rows) body.append(row);
  });
}

// The map is one stop in the tab order, however many tools it has.
for (const map of document.querySelectorAll(".treemap")) {
  const tiles = [...map.querySelectorAll("button")];
  if (tiles.length) tiles[0].tabIndex = 0;
  const describe = (event) => {
    const tile = event.target.closest("button");
    if (tile) map.nextElementSibling.textContent = tile.getAttribute("aria-label");
  };
  map.addEventListener("focusin", describe);
  map.addEventListener("mouseover", describe);
  map.addEventListener("keydown", (event) => {
    const at = tiles.indexOf(event.target);
    const moves = { ArrowRight: at + 1, ArrowDown: at + 1, ArrowLeft: at - 1, ArrowUp: at - 1, Home: 0, End: tiles.length - 1 };
    const next = tiles[moves[event.key]];
    if (!next) return;
    event.preventDefault();
    event.target.tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
  });
}

for (const mark of document.querySelectorAll("details[open] mark")) {
  mark.parentNode.scrollTop = mark.offsetTop - mark.parentNode.offsetTop - 80;
}
