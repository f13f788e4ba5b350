// Builds elements. Strings always become text nodes, never markup.

/** @typedef {Node | string | number | null | false | Child[]} Child */
/** @typedef {Record<string, string | number | Function | null | undefined | false>} Attributes */

/**
 * @template {Element} T
 * @param {T} node
 * @param {Attributes} attributes a function listens to the event of its name
 * @param {Child[]} children
 * @returns {T}
 */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value || value === 0) node.setAttribute(name, String(value));
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child);
  }
  return node;
}

/** @type {(selector: string, attributes?: Attributes, ...children: Child[]) => HTMLElement} */
function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), { class: classes.join(" "), ...attributes }, children);
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @type {(title: string, note: Child, ...children: Child[]) => HTMLElement} */
function panel(title, note, ...children) {
  const head = html("header", {}, html("h2", {}, title), html("span.note", {}, note));
  return html("section.panel", {}, head, children);
}

/** A number on a bar that shows its share of `most`.
 * @type {(value: number, most: number, kind: string) => HTMLElement} */
function meter(value, most, kind) {
  const share = Math.round((100 * value) / Math.max(most, 1));
  return html(`span.meter.${kind}`, { style: `--share:${share}%` }, value);
}

/** @type {<T>(items: T[], value: (item: T) => number) => number} */
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

/** @type {<T>(items: T[], value: (item: T) => number) => number} */
const largest = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), 0);

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/**
 * A table that a click on a heading sorts.
 * @template T
 * @param {T[]} items
 * @param {[string, (item: T) => string | number, ((item: T) => Child)?][]} columns title, value, cell
 * @param {(item: T) => Attributes} attributes of the item's row
 * @returns {HTMLElement}
 */
function sortableTable(items, columns, attributes) {
  const isNumber = columns.map(([, value]) => items.some((item) => typeof value(item) === "number"));
  const tag = (name, column) => (isNumber[column] ? `${name}.number` : name);
  const cells = (item) =>
    columns.map(([, value, cell], column) => html(tag("td", column), {}, (cell ?? value)(item)));
  const rows = new Map(items.map((item) => [item, html("tr", attributes(item), cells(item))]));
  const body = html("tbody", {}, [...rows.values()]);
  const headings = columns.map(([title, value], column) => {
    const click = () => {
      const before = headings[column].getAttribute("aria-sort");
      const descends = before ? before === "ascending" : isNumber[column];
      headings.forEach((heading) => heading.removeAttribute("aria-sort"));
      headings[column].setAttribute("aria-sort", descends ? "descending" : "ascending");
      const order = (a, b) => (isNumber[column] ? a - b : a.localeCompare(b, "en", { numeric: true }));
      const sorted = [...items].sort((a, b) => order(value(a), value(b)) * (descends ? -1 : 1));
      sorted.forEach((item) => body.append(rows.get(item)));
    };
    return html(tag("th", column), { click }, html("button", {}, title));
  });
  return html("table.list", {}, html("thead", {}, html("tr", {}, headings)), body);
}
