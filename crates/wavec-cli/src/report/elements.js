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
 * @param {number} step rows to add whenever the end comes into view: laying out thousands takes seconds
 * @returns {HTMLElement & {filter: (keeps: (item: T) => boolean) => void}}
 */
function sortableTable(items, columns, attributes, step = Infinity) {
  const isNumber = columns.map(([, value]) => items.some((item) => typeof value(item) === "number"));
  const tag = (name, column) => (isNumber[column] ? `${name}.number` : name);
  const cells = (item) =>
    columns.map(([, value, cell], column) => html(tag("td", column), {}, (cell ?? value)(item)));
  const rows = new Map();
  const row = (item) => rows.get(item) ?? rows.set(item, html("tr", attributes(item), cells(item))).get(item);
  const [body, more] = [html("tbody", {}), html("button.link", { click: () => extend() })];
  const foot = html("tfoot", {}, html("tr", {}, html("td", { colspan: columns.length }, more)));
  let [sorted, keeps] = [items, (_) => true];
  const extend = () => {
    const rest = sorted.filter(keeps).slice(body.rows.length);
    rest.slice(0, step).forEach((item) => body.append(row(item)));
    more.textContent = `${Math.max(rest.length - step, 0)} more`;
    foot.hidden = rest.length <= step;
  };
  const restart = () => {
    body.replaceChildren();
    extend();
  };
  new IntersectionObserver((changes) => changes.at(-1).isIntersecting && extend()).observe(foot);
  extend();
  const headings = columns.map(([title, value], column) => {
    const click = () => {
      const before = headings[column].getAttribute("aria-sort");
      const descends = before ? before === "ascending" : isNumber[column];
      headings.forEach((heading) => heading.removeAttribute("aria-sort"));
      headings[column].setAttribute("aria-sort", descends ? "descending" : "ascending");
      const order = (a, b) => (isNumber[column] ? a - b : a.localeCompare(b, "en", { numeric: true }));
      sorted = [...items].sort((a, b) => order(value(a), value(b)) * (descends ? -1 : 1));
      restart();
    };
    return html(tag("th", column), { click }, html("button", {}, title));
  });
  const filter = (next) => {
    keeps = next;
    restart();
  };
  return Object.assign(html("table.list", {}, html("thead", {}, html("tr", {}, headings)), body, foot), { filter });
}
