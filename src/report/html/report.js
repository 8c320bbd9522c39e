// Sorts and stacks tables, opens what the address names, and saves charts.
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

/**
 * Turns a table that is too wide for its box into a card for each row, so that no figure is cut.
 * @param {Element} box
 */
function fit(box) {
  const table = box.querySelector("table:not(.lists)");
  if (!(table instanceof HTMLTableElement) || table.dataset.room === `${box.clientWidth}`) return;
  table.classList.remove("cards");
  if (table.offsetWidth > box.clientWidth + 1) {
    const headings = [...table.rows[0].cells].map((heading) => heading.textContent ?? "");
    table.querySelectorAll("td").forEach((cell) => (cell.dataset.heading = headings[cell.cellIndex]));
    table.classList.add("cards");
  }
  table.dataset.room = `${box.clientWidth}`;
}

/** @param {SVGSVGElement} chart */
function save(chart) {
  const copy = /** @type {SVGSVGElement} */ (chart.cloneNode(true));
  copy.querySelectorAll("a").forEach((link) => link.replaceWith(...link.childNodes));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" }));
  link.download = `${(chart.ariaLabel ?? "").toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join("-").slice(-120)}.svg`;
  link.click();
}

/** Whether the open dialog has an entry of its own in the history, so that closing it is a step back. */
let openedByLink = false;

/** Opens what the address names and whatever holds it, and closes any other dialog. */
function showAddressed() {
  const target = document.getElementById(location.hash.slice(1));
  const dialog = target?.closest("dialog");
  document.querySelectorAll("dialog").forEach((other) => other === dialog || other.close());
  if (dialog && !dialog.open) dialog.showModal();
  if (target instanceof HTMLDetailsElement) {
    target.open = true;
    target.scrollIntoView();
    target.querySelector("summary")?.focus();
  }
}

function listSections() {
  const headings = [...document.querySelectorAll("main > h2")];
  if (headings.length < 3) return;
  const links = headings.map((heading, at) => {
    heading.id = `section-${at + 1}`;
    return Object.assign(document.createElement("a"), { href: `#${heading.id}`, textContent: heading.textContent });
  });
  const list = Object.assign(document.createElement("nav"), { ariaLabel: "Sections" });
  list.append(...links);
  document.querySelector("main > :not(p)")?.before(list);
}

document.addEventListener("click", (event) => {
  if (!(event.target instanceof Element)) return;
  const button = event.target.closest("button");
  const heading = button?.closest("th");
  const chart = button?.classList.contains("save") && button.closest("figure")?.querySelector("svg");
  const address = event.target.closest("a")?.getAttribute("href");
  if (heading) sortBy(heading);
  else if (chart) save(chart);
  else if (button?.classList.contains("close")) button.closest("dialog")?.close();
  else if (address?.startsWith("#")) {
    // In a notebook's frame, a link would be resolved against the notebook's own address.
    event.preventDefault();
    openedByLink = location.hash !== address;
    location.hash = address;
    showAddressed();
  }
});

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("close", () => {
    const isAddressed = dialog.contains(document.getElementById(location.hash.slice(1)));
    if (isAddressed && openedByLink && !dialog.open) history.back();
  });
}

for (const box of document.querySelectorAll(".chart.broad")) {
  box.addEventListener("scroll", () => {
    const chart = box.querySelector("svg");
    if (!chart || !(box instanceof HTMLElement)) return;
    box.style.setProperty("--scrolled", `${(box.scrollLeft * chart.viewBox.baseVal.width) / chart.clientWidth}px`);
  });
}

const widths = new ResizeObserver((boxes) => requestAnimationFrame(() => boxes.forEach(({ target }) => fit(target))));
document.querySelectorAll(".rows").forEach((box) => widths.observe(box));
addEventListener("hashchange", showAddressed);
listSections();
showAddressed();
