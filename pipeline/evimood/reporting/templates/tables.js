// Sorts every table by the column that is clicked, and pages through the long ones.
// The columns that name a row stay in view when a table scrolls sideways.
const byText = new Intl.Collator("en", { numeric: true }).compare;
const asNumber = (cell) => parseFloat(cell.replace("−", "-").replaceAll(",", ""));

const MOST_PINNED = 0.6; // of the visible width

const pin = (figure) => {
  const frame = figure.querySelector(".scroll");
  const rows = [...figure.querySelectorAll("tr")];
  const columns = [...rows[0].cells].slice(0, figure.dataset.namingColumns)
    .map((_, n) => rows.map((row) => row.cells[n]));
  for (const cell of columns.flat()) delete cell.dataset.pinned;
  if (frame.scrollWidth <= frame.clientWidth) return;

  // Narrow columns keep their width. The others share what is left, and wrap.
  const widths = columns.map(([header]) => Math.ceil(header.getBoundingClientRect().width));
  let room = frame.clientWidth * MOST_PINNED;
  [...widths.keys()].sort((a, b) => widths[a] - widths[b]).forEach((n, done) => {
    widths[n] = Math.min(widths[n], Math.floor(room / (widths.length - done)));
    room -= widths[n];
  });
  let left = 0;
  columns.forEach((cells, n) => {
    for (const cell of cells) {
      cell.dataset.pinned = n === columns.length - 1 ? "last" : "";
      cell.style.cssText = `--left: ${left}px; --width: ${widths[n]}px`;
    }
    left += widths[n];
  });
};

for (const figure of document.querySelectorAll("figure.table")) {
  const body = figure.querySelector("tbody");
  const headers = [...figure.querySelectorAll("th")];
  const carried = figure.querySelector("script");
  const filter = figure.querySelector("input");
  const size = Number(figure.dataset.rowsShown);
  const rows = carried
    ? JSON.parse(carried.textContent)
    : [...body.rows].map((row) => [...row.cells].map((cell) => cell.textContent));
  let page = 0;

  const draw = () => {
    const wanted = filter ? filter.value.toLowerCase() : "";
    const kept = wanted ? rows.filter((row) => row.join(" ").toLowerCase().includes(wanted)) : rows;
    page = Math.max(0, Math.min(page, Math.ceil(kept.length / size) - 1));
    const shown = kept.slice(page * size, (page + 1) * size);
    body.replaceChildren();
    for (const row of shown) {
      const line = body.insertRow();
      row.forEach((textContent, n) =>
        Object.assign(line.insertCell(), { textContent, className: headers[n].className }));
    }
    if (carried) {
      const first = shown.length && page * size + 1;
      figure.querySelector("output").value = `Rows ${first} to ${page * size + shown.length} of ${kept.length}`;
    }
    pin(figure);
  };

  // Also when its fold is opened. Pinning changes the height, which an observer may not do at once.
  let width = 0;
  new ResizeObserver(() => {
    if (width !== (width = figure.clientWidth)) requestAnimationFrame(() => pin(figure));
  }).observe(figure);

  headers.forEach((header, n) => header.addEventListener("click", () => {
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    rows.sort((a, b) => {
      if (header.className !== "number") return sign * byText(a[n], b[n]);
      const [x, y] = [asNumber(a[n]), asNumber(b[n])];
      return isNaN(x) - isNaN(y) || sign * (x - y) || 0; // empty cells stay last
    });
    page = 0;
    draw();
  }));

  if (carried) {
    filter.addEventListener("input", draw);
    for (const button of figure.querySelectorAll("[data-step]")) {
      button.addEventListener("click", () => { page += Number(button.dataset.step); draw(); });
    }
    draw();
  }
}
