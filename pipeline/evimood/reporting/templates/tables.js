// Sorts every table by the column that is clicked, and pages through the long ones.
const byText = new Intl.Collator("en", { numeric: true }).compare;
const asNumber = (cell) => parseFloat(cell.replace("−", "-").replaceAll(",", ""));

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
  };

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
