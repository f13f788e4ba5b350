// The index, and the choice of what to show. `#3` is the fourth shader.

/** @type {(id: string) => any} */
const stored = (id) => JSON.parse(document.getElementById(id).textContent);
const report = stored("data");
const hasIndex = report.shaders.length > 1 || report.failures.length > 0;

/** @type {(title: string, ...notes: Child[]) => HTMLElement} */
function masthead(title, ...notes) {
  document.title = `${title} · wavec report`;
  return html("header.masthead", {}, html("h1", {}, title), notes,
    html("span.note.credit", {}, `${report.compiler}: the figures are not those of AMD’s driver`));
}

/** @returns {Child[]} */
function indexView() {
  const shaders = report.shaders.map((shader, index) => ({ ...shader, index }));
  const figure = (title, value, kind) => {
    const most = largest(shaders, value);
    return [title, value, kind && ((shader) => meter(value(shader), most, kind))];
  };
  const table = sortableTable(shaders, [
    ["Pipeline", (it) => it.pipeline, (it) => html("a", { href: `#${it.index}` }, it.pipeline)],
    ["Shader", (it) => it.name],
    ["GPU", (it) => it.gpu.name],
    figure("Instructions", (it) => it.statistics.instructions, "cycles"),
    figure("Cycles", (it) => it.cycles, "cycles"),
    ...(shaders.some((it) => it.measured) ? [figure("Cycles run", (it) => it.measured ?? 0, "time")] : []),
    figure("VGPRs", (it) => it.statistics.vgprs, "vgprs"),
    figure("Peak VGPRs", (it) => it.most_live[0]),
    figure("Peak SGPRs", (it) => it.most_live[1]),
    figure("Spilled VGPRs", (it) => it.statistics.spilled_vgprs, "vmem"),
    figure("Spilled SGPRs", (it) => it.statistics.spilled_sgprs, "vmem"),
    figure("Scratch", (it) => it.statistics.scratch_bytes, "vmem"),
    figure("LDS", (it) => it.statistics.lds_bytes),
    figure("Waves per SIMD", (it) => it.statistics.waves_per_simd, "waves"),
    ["Limited by", (it) => it.limits.map((limit) => limit.replace("bytes of ", "")).join(", ")],
  ], () => ({}), 200);
  const input = (event) =>
    table.filter((it) => `${it.pipeline} ${it.name} ${it.gpu.name}`.toLowerCase().includes(event.target.value.toLowerCase()));
  const failures = report.failures.map(({ pipeline, message }) =>
    html("p.failure", {}, html("b.bad", {}, pipeline), html("code", {}, message)));
  return [
    masthead(counted(shaders.length, "shader")),
    failures.length > 0 && panel("Not compiled", "", failures),
    panel("Shaders", html("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", input }), html("div.wide.index", {}, table)),
  ];
}

/** Made once, so that it keeps its order and filter. @type {Child[] | undefined} */
let index;

/** @returns {void} */
function show() {
  const main = document.querySelector("main");
  const number = location.hash.slice(1) || (hasIndex ? -1 : 0);
  main.replaceChildren();
  if (!report.shaders[number]?.statistics) {
    document.title = "wavec report";
    fill(main, {}, (index ??= indexView()));
    return;
  }
  // The details follow this script, and the files follow them.
  if (!document.getElementById("end")) {
    addEventListener("DOMContentLoaded", show);
    return;
  }
  const files = JSON.parse(document.getElementById(`shader${number}`).dataset.files).map((file) => stored(`file${file}`));
  const shader = { ...report.shaders[number], ...stored(`shader${number}`), files };
  const { gpu, statistics } = shader;
  const view = new ShaderView(shader);
  const chips = [shader.name, `${gpu.name} · ${gpu.architecture}`, `wave${statistics.wave_size}`];
  fill(main, {}, [
    masthead(shader.pipeline, chips.map((text) => html("span.chip", {}, text)), hasIndex && html("a", { href: "#" }, "All shaders")),
    view.nodes,
  ]);
  scrollTo(0, 0);
  // It opens on the costliest instruction, or else on what holds the most registers at the peak.
  const cycles = shader.profile?.costs.map((cost) => cost[1]);
  view.choose(cycles?.indexOf(largest(cycles, (it) => it)) ?? shader.peaks[0].holders[0]?.written ?? shader.peaks[0].at, true, true);
}

addEventListener("hashchange", show);
show();
