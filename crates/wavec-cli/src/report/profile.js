// What a run has executed: by line, by call and by pixel.

/** @typedef {{executed: number, cycles: number, waiting: number, active: number, lanes: number}} Cost */

/** @type {(shader: any, instructions: number[]) => Cost} */
function costOf(shader, instructions) {
  const [executed, cycles, waiting, active, lanes] =
    [0, 1, 2, 3, 4].map((field) => sum(instructions, (at) => shader.profile.costs[at][field]));
  return { executed, cycles, waiting, active, lanes };
}

/** @type {(part: number, whole: number) => string} */
const percent = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "");

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const PROFILE_TITLES = ["time", "waiting", "executed", "lanes"];

/** The cells under `PROFILE_TITLES`.
 * @type {(cost: Cost, total: number, most: number) => HTMLElement[]} */
function costCells({ executed, cycles, waiting, active, lanes }, total, most) {
  if (!executed) return PROFILE_TITLES.map(() => html("span"));
  const time = meter(cycles, most, "time");
  time.textContent = `${((100 * cycles) / total).toFixed(1)}%`;
  time.title = `${cycles} cycles`;
  return [time, html("span", { title: `${waiting} cycles` }, percent(waiting, cycles)),
    html("span", { title: `${executed} instructions` }, COMPACT.format(executed)), html("span", {}, percent(active, lanes))];
}

/** @type {(view: ShaderView) => HTMLElement} */
function profilePanels(view) {
  const { shader, total } = view;
  const row = (isCall) => (made) => ({ ...costOf(shader, made.at), place: made.place, isCall, first: made.at[0] });
  // Without source lines, each instruction has a row.
  const groups = view.made.size ? [...view.made.values()] : view.code.map((_, at) => [at]);
  const where = (it) => (it.place ? fileAndLine(shader, it.place) : view.placeName(it.first));
  const text = (it) => (it.place ? lineText(shader, it.place) ?? "" : view.code[it.first].text);
  const own = groups.map((at) => ({ at, place: view.code[at[0]].place })).map(row(false));
  const rows = [...own, ...[...view.called.values()].map(row(true))].filter((it) => it.executed).sort((a, b) => b.cycles - a.cycles);
  const most = largest(rows, (it) => it.cycles);
  const table = sortableTable(rows, [
    ["Cycles", (it) => it.cycles, (it) => meter(it.cycles, most, "time")],
    ["Share", (it) => it.cycles, (it) => `${((100 * it.cycles) / total.cycles).toFixed(1)}%`],
    ["Waiting", (it) => it.waiting],
    ["Executed", (it) => it.executed],
    ["Lanes", (it) => it.active / (it.lanes || Infinity), (it) => percent(it.active, it.lanes)],
    ["Line", where, (it) => [where(it), it.isCall && html("span.tag.plain", {}, "call")]],
    ["", text, (it) => html("code", {}, text(it))],
  ], (it) => ({ click: () => (it.isCall ? view.showLine(it.place) : view.choose(it.first, true, true)) }));
  const note = `${counted(shader.profile.waves, "wave")}, ${total.executed} instructions, ${total.cycles} cycles, ` +
    `${percent(total.waiting, total.cycles)} waiting, ${percent(total.active, total.lanes) || "none"} of the lanes active`;
  const [url, brightest] = shader.profile.picture ?? [];
  const scale = ["0 ", html("i.heat"), ` ${COMPACT.format(brightest)} cycles`];
  return html(url ? "div.profile" : "div.profile.alone", {},
    panel("Profile", note, html("div.scroll", {}, table)),
    url && panel("Cost of each pixel", scale, html("img.costs", { src: url, alt: "The cycles spent on each pixel" })));
}
