// Whose values take the registers, the spill slots and the scratch memory.

/** @typedef {[number, number] | null} Place file and line */

/** @type {(shader: any, place: Place) => string} */
const fileAndLine = (shader, place) => (place ? `${shader.files[place[0]].name.split(/[\\/]/).pop()}:${place[1]}` : "");

/** @type {(shader: any, place: Place) => string | undefined} */
const lineText = (shader, place) => (place ? shader.files[place[0]].lines[place[1] - 1]?.trim() : undefined);

/** A call, and each that it stands in.
 * @type {(shader: any, call: number | null) => [string, Place, number | null][]} */
function callChain(shader, call) {
  const chain = [];
  for (let at = call; at !== null; at = shader.calls[at][2]) chain.push(shader.calls[at]);
  return chain;
}

/** @type {(view: ShaderView, call: number | null) => Child} */
function chainLinks(view, call) {
  const links = callChain(view.shader, call).map(([name, place], depth) => {
    const click = (event) => {
      event.stopPropagation();
      view.showLine(place);
    };
    const site = place && [" at ", html("button.link", { click }, fileAndLine(view.shader, place))];
    return [depth ? " ← " : "in ", name ? `${name}()` : "a function", site];
  });
  return links.length > 0 && html("span.chain.dim", {}, links);
}

/**
 * @param {ShaderView} view
 * @param {HTMLElement} amount
 * @param {{variable: number | null, place: Place, call: number | null, otherwise?: string}} owner
 * @param {Attributes} attributes
 * @returns {HTMLElement}
 */
function holderRow(view, amount, { variable, place, call, otherwise }, attributes) {
  const [name, declared, scope] = view.shader.variables[variable] ?? [null, place, call];
  return html("div.holder", { click: () => view.showLine(declared), ...attributes },
    amount, html("b.variable", {}, name), html("span.dim.place", {}, fileAndLine(view.shader, declared)),
    html("code", {}, lineText(view.shader, declared) ?? otherwise), chainLinks(view, scope));
}

/** @type {(view: ShaderView, holders: any[], file: number, title: (holder: any) => string) => HTMLElement[]} */
function holderRows(view, holders, file, title) {
  return holders.map((holder) => {
    const { registers, written, variable, call } = holder;
    const { place = null, text = "what the wave starts with" } = view.code[written] ?? {};
    const click = () => {
      view.choose(written ?? 0, true, true);
      if (variable !== null) view.showLine(view.shader.variables[variable][1]);
    };
    const amount = meter(registers.length, holders[0].registers.length, file ? "sgprs" : "vgprs");
    return holderRow(view, amount, { variable, place, call, otherwise: text }, { title: title(holder), click });
  });
}

/** @type {(view: ShaderView, file: number) => Child[]} */
function peakList(view, file) {
  const [peak, sites] = [view.shader.peaks[file], view.shader.sites[file]];
  const title = ({ registers, read }) =>
    registerRanges("vs"[file], registers) + (read === null ? "" : `; read next at ${view.placeName(read)}`);
  const link = html("button.link", { click: () => view.choose(peak.at, true, true) }, view.placeName(peak.at));
  const calls = sites.map(({ call, registers }) => {
    const [name, place, caller] = view.shader.calls[call];
    const row = holderRow(view, meter(registers, sites[0].registers, "cycles"), { variable: null, place, call: caller }, {});
    row.classList.add("site");
    row.children[1].append(`${name}()`);
    return row;
  });
  return [
    html("p", {}, `${peak.count} are live at `, link, " ", chainLinks(view, view.code[peak.at].call), " and hold:"),
    holderRows(view, peak.holders, file, title),
    calls.length > 0 && [html("p", {}, "By the call that computes them:"), calls],
  ];
}

/** @type {(view: ShaderView) => Child[]} */
function memoryList(view) {
  const { arrays, spills } = view.shader;
  const most = largest(arrays, ([bytes]) => bytes);
  const rows = [...arrays].sort((a, b) => b[0] - a[0]).map(([bytes, variable, place, call]) =>
    holderRow(view, meter(bytes, most, "vmem"), { variable, place, call, otherwise: "an array" }, {}));
  const spilled = ["VGPRs that are spilled to scratch:", "SGPRs that are spilled to lanes:"].map((title, file) =>
    spills[file].length > 0 && [html("p", {}, title), holderRows(view, spills[file], file, () => "")]);
  return [rows.length > 0 && [html("p", {}, "Arrays in scratch, in bytes for each lane:"), rows], spilled];
}

/** @type {(view: ShaderView) => HTMLElement} */
function blamePanel(view) {
  const { arrays, spills } = view.shader;
  const lists = [["VGPRs", () => peakList(view, 0)], ["SGPRs", () => peakList(view, 1)]];
  const usesMemory = [arrays, ...spills].some((list) => list.length > 0);
  if (usesMemory) lists.push(["Scratch and spills", () => memoryList(view)]);
  const content = html("div.scroll");
  const show = (chosen) => {
    content.replaceChildren();
    fill(content, {}, lists[chosen][1]());
    tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", String(index === chosen)));
  };
  const tabs = lists.map(([name], index) => html(index === 2 ? "button.tab.bad" : "button.tab", { click: () => show(index) }, name));
  show(0);
  return panel("What makes the peak", tabs, content);
}
