// Sorts tables, opens details and saves charts. The page reads whole without it.
"use strict";

/**
 * A cell's number if it has one, and otherwise its text.
 * @param {HTMLTableCellElement} cell
 * @returns {number | string}
 */
function sortKey(cell) {
  const text = (cell.textContent ?? "").trim();
  return cell.classList.contains("number") ? parseFloat(text.replace(/[,<>]/g, "")) : text;
}

/**
 * Sorts by a column, numbers from the highest at first. Cells without a number go last.
 * @param {HTMLTableCellElement} heading
 */
function sortBy(heading) {
  const body = heading.closest("table")?.tBodies[0];
  if (!body) return;
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : heading.classList.contains("number");
  heading.parentElement?.querySelectorAll("th").forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const collator = new Intl.Collator(undefined, { numeric: true });
  const rows = [...body.rows].map((row) => ({ row, key: sortKey(row.cells[heading.cellIndex]) }));
  rows.sort(({ key: a }, { key: b }) => {
    if (Number.isNaN(a) || Number.isNaN(b)) return Number(Number.isNaN(a)) - Number(Number.isNaN(b));
    const order = typeof a === "number" && typeof b === "number" ? a - b : collator.compare(`${a}`, `${b}`);
    return descending ? -order : order;
  });
  body.append(...rows.map(({ row }) => row));
}

/** @param {SVGSVGElement} chart */
function save(chart) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(chart)], { type: "image/svg+xml" }));
  link.download = `${chart.dataset.name}.svg`;
  link.click();
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  const button = target.closest("button");
  const heading = target.closest("th");
  const chart = button?.classList.contains("save") && button.closest("figure")?.querySelector("svg");
  const opened = document.getElementById(button?.dataset.opens ?? target.closest("a")?.hash.slice(1) ?? "");
  if (heading) sortBy(heading);
  else if (chart) save(chart);
  else if (opened instanceof HTMLDialogElement) opened.showModal();
  else if (opened instanceof HTMLDetailsElement) opened.open = true;
});
