// The index, and the choice of what to show. `#3` is the fourth shader.

const report = JSON.parse(document.getElementById("data").textContent);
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
    figure("Cycles", (it) => sum(it.code, ([, , , , , cycles]) => cycles), "cycles"),
    figure("VGPRs", (it) => it.statistics.vgprs, "vgprs"),
    figure("Peak VGPRs", (it) => it.peaks[0].count),
    figure("Peak SGPRs", (it) => it.peaks[1].count),
    figure("Spills", (it) => it.statistics.spilled_vgprs + it.statistics.spilled_sgprs),
    figure("LDS", (it) => it.statistics.lds_bytes),
    figure("Waves per SIMD", (it) => it.statistics.waves_per_simd, "waves"),
    ["Limited by", (it) => it.occupancy.limits.map((limit) => limit.resource.replace("bytes of ", "")).join(", ")],
  ], (it) => ({ "data-name": `${it.pipeline} ${it.name} ${it.gpu.name}`.toLowerCase() }));
  const input = (event) => {
    for (const row of table.tBodies[0].rows) row.hidden = !row.dataset.name.includes(event.target.value.toLowerCase());
  };
  const failures = report.failures.map(({ pipeline, message }) =>
    html("p.failure", {}, html("b.bad", {}, pipeline), html("code", {}, message)));
  return [
    masthead(counted(shaders.length, "shader")),
    failures.length > 0 && panel("Not compiled", "", failures),
    panel("Shaders", html("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", input }), html("div.wide", {}, table)),
  ];
}

/** Made once, so that it keeps its order and filter. @type {Child[] | undefined} */
let index;

/** @returns {void} */
function show() {
  const main = document.querySelector("main");
  const shader = report.shaders[location.hash.slice(1) || (hasIndex ? -1 : 0)];
  main.replaceChildren();
  if (!shader?.code) {
    document.title = "wavec report";
    fill(main, {}, (index ??= indexView()));
    return;
  }
  const { gpu, statistics } = shader;
  const view = new ShaderView(shader);
  const chips = [shader.name, `${gpu.name} · ${gpu.architecture}`, `wave${statistics.wave_size}`];
  fill(main, {}, [
    masthead(shader.pipeline, chips.map((text) => html("span.chip", {}, text)), hasIndex && html("a", { href: "#" }, "All shaders")),
    view.nodes,
  ]);
  scrollTo(0, 0);
  // It opens on the line that holds the most registers at the peak.
  view.choose(shader.peaks[0].holders[0]?.written ?? shader.peaks[0].at, true, true);
}

addEventListener("hashchange", show);
show();
