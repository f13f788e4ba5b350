// The pictures of one shader: live registers, instruction mix and control flow.

/**
 * @typedef {object} Instruction
 * @property {number} offset
 * @property {number | null} label
 * @property {string} text
 * @property {[number, number] | null} place file and line
 * @property {string} unit
 * @property {number} cycles
 * @property {[number, number]} live VGPRs and SGPRs
 * @property {"uniform" | "divergent" | null} branching
 * @property {number | null} call the innermost that it stands in
 * @property {number} loops how many it is in
 */
/** @typedef {{start: number, end: number, successors: number[]}} Block */

const UNITS = {
  valu: "VALU", salu: "SALU", vmem: "VMEM", smem: "SMEM",
  lds: "LDS", export: "export", branch: "branch", control: "wait, other",
};

/** @type {(code: Instruction[]) => [string, number][]} */
function unitCounts(code) {
  const counts = Object.keys(UNITS).map((unit) => [unit, sum(code, (it) => +(it.unit === unit))]);
  return counts.filter(([, count]) => count > 0);
}

/** @type {(code: Instruction[], percent: number) => HTMLElement} */
function mixBar(code, percent) {
  const counts = unitCounts(code);
  const title = counts.map(([unit, count]) => `${count} ${UNITS[unit]}`).join(", ");
  const parts = counts.map(([unit, count]) => html(`i.${unit}`, { style: `flex:${count}` }));
  return html("span.mix", { title, style: `width:${percent}%` }, parts);
}

/** The first and last instruction of each loop.
 * @type {(blocks: Block[]) => [number, number][]} */
function loopRanges(blocks) {
  const ends = new Map();
  blocks.forEach((block, index) => {
    for (const to of block.successors) if (to <= index) ends.set(blocks[to].start, block.end - 1);
  });
  return [...ends];
}

/**
 * Live registers along the code, over the VGPR counts at which a wave is lost.
 * @param {any} shader
 * @param {Instruction[]} code
 * @param {(at: number) => string} describe
 * @param {(at: number) => void} choose
 * @returns {{node: HTMLElement, mark: (instructions: number[]) => void}}
 */
function pressureChart(shader, code, describe, choose) {
  const [peak, scalarPeak] = shader.peaks;
  const top = Math.max(shader.statistics.vgprs, scalarPeak.count) * 1.12;
  const across = (at) => `${(100 * at) / code.length}%`;
  const up = (count) => `${(100 * count) / top}%`;
  const steps = (file) => code.map((it, at) => `V${top - it.live[file]}H${at + 1}`).join("");
  const marks = svg("path", { class: "marks" });
  const plot = svg(
    "svg",
    { viewBox: `0 0 ${code.length} ${top}`, preserveAspectRatio: "none", role: "img", "aria-label": "Live registers" },
    loopRanges(shader.blocks).map(([first, last]) =>
      svg("rect", { class: "loop", x: first, width: last + 1 - first, height: top })),
    svg("path", { class: "vgprs", d: `M0 ${top}${steps(0)}V${top}` }),
    svg("path", { class: "sgprs", d: `M0 ${top - code[0].live[1]}${steps(1)}` }),
    marks,
  );
  let lastLabel = -Infinity;
  const limits = shader.occupancy.vgpr_steps.filter(([vgprs]) => vgprs < top).map(([vgprs, waves]) => {
    const hasRoom = vgprs - lastLabel > top / 11;
    if (hasRoom) lastLabel = vgprs;
    const label = hasRoom && html("span", {}, `${vgprs} → ${counted(waves, "wave")}`);
    return html("div.limit", { style: `bottom:${up(vgprs)}` }, label);
  });
  const side = peak.at > code.length / 2 ? "div.flag.late" : "div.flag";
  const flag = html(side, { style: `left:${across(peak.at + 0.5)};bottom:${up(peak.count)}` },
    html("span", {}, `peak ${peak.count}`));
  const readout = html("div.readout", {}, describe(peak.at));
  const under = (event) => {
    const box = plot.getBoundingClientRect();
    const at = Math.floor(((event.clientX - box.left) / box.width) * code.length);
    return Math.min(Math.max(at, 0), code.length - 1);
  };
  const mousemove = (event) => readout.replaceChildren(describe(under(event)));
  const area = html("div.plot", { mousemove, click: (event) => choose(under(event)) }, plot, limits, flag);
  const mark = (instructions) =>
    marks.setAttribute("d", instructions.map((at) => `M${at} ${top * 0.94}h1V${top}h-1z`).join(""));
  return { node: html("div.pressure", {}, area, readout), mark };
}

/**
 * The blocks in the order of the code. Jumps forwards pass on the right, and loops on the left.
 * @param {Block[]} blocks
 * @param {Instruction[]} code
 * @param {(at: number) => void} choose
 * @returns {{node: SVGElement, mark: (at: number) => void}}
 */
function flowGraph(blocks, code, choose) {
  const [width, height, pitch, lane, mostLanes] = [196, 24, 38, 9, 7];
  const jumps = blocks.flatMap((block, from) =>
    block.successors.filter((to) => to !== from + 1).map((to) => ({ from, to })));
  jumps.sort((a, b) => Math.abs(a.to - a.from) - Math.abs(b.to - b.from));
  // Short jumps take the inner lanes, so that nested ones do not cross.
  const depths = [blocks.map(() => 0), blocks.map(() => 0)];
  for (const jump of jumps) {
    const taken = depths[+(jump.to > jump.from)];
    const [first, last] = jump.to > jump.from ? [jump.from, jump.to - 1] : [jump.to, jump.from];
    jump.lane = Math.min(1 + largest(taken.slice(first, last + 1), (depth) => depth), mostLanes);
    taken.fill(jump.lane, first, last + 1);
  }
  const [left, right] = depths.map((taken) => 12 + lane * largest(taken, (depth) => depth));
  const kind = (index) => code[blocks[index].end - 1].branching ?? "plain";
  const arrow = (index, d, x, y, turn) => svg("g", { class: `edge ${kind(index)}` },
    svg("path", { d }),
    svg("path", { class: "tip", d: "M0 0l-6-3v6z", transform: `translate(${x} ${y}) rotate(${turn})` }));
  const falls = blocks.map((block, index) => block.successors.includes(index + 1) &&
    arrow(index, `M${width / 2} ${index * pitch + height}v${pitch - height}`, width / 2, (index + 1) * pitch, 90));
  const arcs = jumps.map(({ from, to, lane: depth }) => {
    const [x, outwards] = to > from ? [width, 1] : [0, -1];
    const [start, end] = [from * pitch + height - 6, to * pitch + 6];
    return arrow(from, `M${x} ${start}h${outwards * (4 + depth * lane)}V${end}H${x}`, x, end, to > from ? 180 : 0);
  });
  const nodes = blocks.map((block, index) => {
    const own = code.slice(block.start, block.end);
    const name = index === 0 ? "entry" : own[0].label ? `${own[0].label}:` : "";
    return svg("g", { class: `block ${kind(index)}`, transform: `translate(0 ${index * pitch})`, click: () => choose(block.start) },
      svg("rect", { width, height, rx: 5 }),
      svg("text", { x: 8, y: 16, class: "name" }, name),
      svg("text", { x: width - 8, y: 16, "text-anchor": "end" }, `${own.length} instr, ${sum(own, (it) => it.cycles)} cycles`));
  });
  const [wide, high] = [left + width + right, blocks.length * pitch];
  const node = svg("svg", { class: "flow", width: wide, height: high, viewBox: `${-left} -4 ${wide} ${high}` }, falls, arcs, nodes);
  const mark = (at) => nodes.forEach((it, index) =>
    it.classList.toggle("chosen", blocks[index].start <= at && at < blocks[index].end));
  return { node, mark };
}
