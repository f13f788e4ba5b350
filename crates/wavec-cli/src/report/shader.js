// The view of one shader, in which source, code and pictures are linked.

/** @type {(shader: any) => Instruction[]} */
function instructions(shader) {
  const code = shader.code.map(([offset, label, text, place, unit, cycles, live, branching, call]) =>
    ({ offset, label, text, place, unit, cycles, live, branching, call, loops: 0 }));
  for (const [first, last] of loopRanges(shader.blocks)) {
    for (let at = first; at <= last; at++) code[at].loops++;
  }
  return code;
}

/** `v0–v3, v7`
 * @type {(prefix: string, registers: number[]) => string} */
function registerRanges(prefix, registers) {
  const parts = registers.map((register, index) => {
    const [follows, leads] = [registers[index - 1] === register - 1, registers[index + 1] === register + 1];
    return follows && leads ? "" : `${follows ? "–" : index ? ", " : ""}${prefix}${register}`;
  });
  return parts.join("");
}

/** @type {(kind: string | null | undefined) => Child} */
const branchTag = (kind) => kind && html(`span.tag.${kind}`, {}, kind);

/** @type {(shader: any, code: Instruction[]) => HTMLElement} */
function cards(shader, code) {
  const { statistics: cost, occupancy, peaks, used } = shader;
  const card = (title, figure, unit, ...rest) => html("section.panel.card", {},
    html("h2", {}, title), html("p.figure", {}, html("b", {}, figure), unit), rest);
  const slots = Array.from({ length: occupancy.most_waves }, (_, slot) => html(slot < occupancy.waves ? "i.full" : "i"));
  const spills = (count) => (count ? html("b.bad", {}, `${count} spilled`) : "None spilled");
  const registers = (title, file, allocated, spilled, memory) => card(title, allocated, " allocated",
    html("p", {}, `${used[file]} used, ${peaks[file].count} live at the peak`),
    html("p.note", {}, spills(spilled), `; ${memory}`));
  const legend = unitCounts(code).map(([unit, count]) => html("span.key", {}, html(`i.${unit}`), `${count} ${UNITS[unit]}`));
  return html("div.cards", {},
    card("Occupancy", occupancy.waves, ` of ${occupancy.most_waves} waves per SIMD`,
      html("div.slots", {}, slots), html("p.advice", {}, shader.advice)),
    registers("VGPRs", 0, cost.vgprs, cost.spilled_vgprs, `${cost.scratch_bytes} bytes of scratch`),
    registers("SGPRs", 1, cost.sgprs, cost.spilled_sgprs, `${cost.lds_bytes} bytes of LDS`),
    card("Instructions", cost.instructions, ` in ${cost.code_bytes} bytes, about ${sum(code, (it) => it.cycles)} cycles`,
      mixBar(code, 100), html("p", {}, legend)));
}

/** @type {(shader: any) => HTMLElement} */
function gpuTable(shader) {
  const costs = (row) => row.result.Ok?.[1];
  const figure = (title, value, kind) => {
    const of = (row) => (costs(row) ? value(costs(row)) : 0);
    const most = largest(shader.gpus, of);
    const cell = (row) => costs(row) && (kind ? meter(of(row), kind === "waves" ? row.gpu.most_waves : most, kind) : of(row));
    return [title, of, cell];
  };
  return sortableTable(shader.gpus, [
    ["GPU", (row) => row.gpu.name],
    ...(shader.gpus.some((row) => row.compiler) ? [["Compiler", (row) => row.compiler ?? "wavec"]] : []),
    ["Family", (row) => row.gpu.architecture],
    ["Such as", (row) => row.gpu.product ?? ""],
    ["Shader", (row) => row.result.Ok?.[0] ?? row.result.Err],
    figure("Wave", (cost) => cost.wave_size),
    figure("Instructions", (cost) => cost.instructions, "cycles"),
    figure("Bytes", (cost) => cost.code_bytes),
    figure("VGPRs", (cost) => cost.vgprs, "vgprs"),
    figure("SGPRs", (cost) => cost.sgprs),
    figure("Spills", (cost) => cost.spilled_vgprs + cost.spilled_sgprs),
    figure("Scratch", (cost) => cost.scratch_bytes),
    figure("LDS", (cost) => cost.lds_bytes),
    figure("Waves per SIMD", (cost) => cost.waves_per_simd, "waves"),
  ], (row) => ({ class: row.gpu.name === shader.gpu.name && "chosen" }));
}

/** @type {(row: HTMLElement) => void} */
function reveal(row) {
  const pane = row.closest(".scroll");
  pane.scrollTop += row.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3;
}

class ShaderView {
  /** @param {any} shader */
  constructor(shader) {
    this.shader = shader;
    this.code = instructions(shader);
    /** The instructions of each source line. @type {Map<string, number[]>} */
    this.made = new Map();
    this.code.forEach(({ place }, at) => {
      if (place && !this.made.get(String(place))?.push(at)) this.made.set(String(place), [at]);
    });
    /** The instructions of the functions that each line calls. @type {Map<string, {place: Place, at: number[]}>} */
    this.called = new Map();
    this.code.forEach(({ call }, at) => {
      for (const [, place] of callChain(shader, call).filter(([, site]) => site)) {
        const made = this.called.get(String(place)) ?? { place, at: [] };
        if (made.at.at(-1) !== at) made.at.push(at);
        this.called.set(String(place), made);
      }
    });
    this.total = shader.profile && costOf(shader, [...this.code.keys()]);
    /** @type {Map<string, HTMLElement>} */
    this.sourceRows = new Map();
    /** @type {HTMLElement[]} */
    this.codeRows = [];
    /** The rows that have each highlight. @type {Record<string, HTMLElement[]>} */
    this.lit = { chosen: [], hovered: [], current: [] };
    const choose = (at) => this.choose(at, true, true);
    this.chart = pressureChart(shader, this.code, (at) => this.describe(at), choose);
    this.graph = flowGraph(shader.blocks, this.code, choose);
    const key = (kind, text) => html("span.key", {}, html(`i.${kind}`), text);
    this.nodes = [
      cards(shader, this.code),
      shader.profile && profilePanels(this),
      html("div.registers", {},
        panel("Live registers along the code", [key("vgprs", "VGPRs"), key("sgprs", "SGPRs"), key("loop", "loop")], this.chart.node),
        blamePanel(this)),
      html(`div.panes${shader.files.length ? "" : ".bare"}${shader.profile ? ".pair" : ""}`, {},
        panel("Source", shader.files.length > 0 && "click a line to find its code", this.sourcePane()),
        panel("Machine code", "click an instruction to find its line", this.codePane()),
        panel("Control flow", [branchTag("uniform"), branchTag("divergent")], html("div.scroll", {}, this.graph.node))),
      panel("Across GPUs", "", html("div.wide", {}, gpuTable(shader))),
    ];
  }

  /** @param {number} at @returns {string} */
  placeName(at) {
    return fileAndLine(this.shader, this.code[at].place) || `offset 0x${this.code[at].offset.toString(16)}`;
  }

  /** @param {number} at @returns {string} */
  describe(at) {
    const { live, text } = this.code[at];
    return `${counted(live[0], "VGPR")}, ${counted(live[1], "SGPR")} · ${this.placeName(at)} · ${text}`;
  }

  /** The instructions that have the same line as `at`.
   * @param {number} at @returns {number[]} */
  siblings(at) {
    return this.made.get(String(this.code[at].place)) ?? [at];
  }

  /** @param {string} kind @param {(HTMLElement | undefined)[]} rows */
  light(kind, rows) {
    this.lit[kind].forEach((row) => row.classList.remove(kind));
    this.lit[kind] = rows.filter(Boolean);
    this.lit[kind].forEach((row) => row.classList.add(kind));
  }

  /** @param {string} kind @param {number} at */
  lightLine(kind, at) {
    const source = this.sourceRows.get(String(this.code[at].place));
    this.light(kind, [source, ...this.siblings(at).map((other) => this.codeRows[other])]);
  }

  /** @param {number} at @param {boolean} showsSource @param {boolean} showsCode */
  choose(at, showsSource, showsCode) {
    this.lightLine("chosen", at);
    this.light("current", [this.codeRows[at]]);
    this.chart.mark(this.siblings(at));
    this.graph.mark(at);
    const source = this.sourceRows.get(String(this.code[at].place));
    [showsSource && source, showsCode && this.codeRows[at]].filter(Boolean).forEach(reveal);
  }

  /** For a line that may have no code of its own, as a call or a declaration.
   * @param {Place} place */
  showLine(place) {
    const row = this.sourceRows.get(String(place));
    const made = [...(this.made.get(String(place)) ?? []), ...(this.called.get(String(place))?.at ?? [])];
    if (made.length > 0) this.choose(made[0], false, true);
    if (made.length > 0) this.chart.mark(made);
    this.light("chosen", [row, ...made.map((at) => this.codeRows[at])]);
    if (row) reveal(row);
  }

  /** The cells of a row's profile.
   * @param {number[]} made @param {number} most @returns {Child} */
  measured(made, most) {
    return this.total && costCells(costOf(this.shader, made), this.total.cycles, most);
  }

  /** @param {string} kind @param {string[]} titles @param {Child} rows @returns {HTMLElement} */
  pane(kind, titles, rows) {
    const head = html("div.row.head", {}, [...(this.total ? PROFILE_TITLES : []), ...titles].map((title) => html("span", {}, title)));
    return html(`div.scroll.${kind}${this.total ? ".measured" : ""}`, { mouseleave: () => this.light("hovered", []) }, html("div.rows", {}, head, rows));
  }

  /** @returns {HTMLElement} */
  sourcePane() {
    const { files, statistics } = this.shader;
    if (!files.length) {
      return html("p.scroll.empty", {}, "The input has no source lines. Give wavec the source, or build the SPIR-V with debug information (glslang -g, dxc -Zi, slangc -g).");
    }
    const lines = [...this.made.values()].map((made) => made.map((at) => this.code[at]));
    const mostCycles = largest(lines, (own) => sum(own, (it) => it.cycles));
    const mostInstructions = largest(lines, (own) => own.length);
    const longest = this.total && largest([...this.made.values()], (made) => costOf(this.shader, made).cycles);
    const row = (file, line) => {
      const made = this.made.get(String([file, line]));
      const text = html("code", {}, files[file].lines[line - 1]);
      const called = this.called.get(String([file, line]))?.at;
      if (called) {
        const cost = this.total ? percent(costOf(this.shader, called).cycles, this.total.cycles) : `${called.length} instr`;
        text.append(html("span.tag.plain", {}, `calls: ${cost}`));
      }
      if (!made) {
        const blanks = [this.measured([], 0), html("span"), html("span"), html("span")];
        const events = called ? { click: () => this.showLine([file, line]) } : {};
        const node = html(called ? "div.row" : "div.row.idle", events, blanks, html("span.dim", {}, line), text);
        this.sourceRows.set(String([file, line]), node);
        return node;
      }
      const own = made.map((at) => this.code[at]);
      const kinds = ["divergent", "uniform"].filter((kind) => own.some((it) => it.branching === kind));
      const isPeak = made.includes(this.shader.peaks[0].at);
      text.append(...kinds.map(branchTag), ...(isPeak ? [html("span.tag.peak", {}, "peak")] : []));
      // Further clicks go through the line's other runs of code.
      const starts = made.filter((at, index) => made[index - 1] !== at - 1);
      let clicks = 0;
      const events = {
        click: () => this.choose(starts[clicks++ % starts.length], false, true),
        mouseenter: () => this.lightLine("hovered", made[0]),
      };
      const node = html("div.row", events, this.measured(made, longest),
        meter(largest(own, (it) => it.live[0]), statistics.vgprs, "vgprs"),
        meter(sum(own, (it) => it.cycles), mostCycles, "cycles"),
        html("span", {}, mixBar(own, Math.max(12, (100 * own.length) / mostInstructions))),
        html("span.dim", {}, line), text);
      this.sourceRows.set(String([file, line]), node);
      return node;
    };
    const rows = files.map(({ name, lines: texts }, file) => {
      const named = lines.map((own) => own[0].place).filter((place) => place[0] === file).map((place) => place[1]);
      const numbers = [...texts.map((_, index) => index + 1), ...named.filter((line) => line > texts.length).sort((a, b) => a - b)];
      return [html("div.file", {}, name, !texts.length && " (its text was not found)"), numbers.map((line) => row(file, line))];
    });
    return this.pane("source", ["VGPRs", "cycles", "mix", "line", ""], rows);
  }

  /** @returns {HTMLElement} */
  codePane() {
    const { statistics, peaks } = this.shader;
    const longest = this.total && largest(this.shader.profile.costs, ([, cycles]) => cycles);
    const rows = this.code.map((it, at) => {
      const [, name, operands] = it.text.match(/^(\S*)(.*)$/s);
      const events = { click: () => this.choose(at, true, false), mouseenter: () => this.lightLine("hovered", at) };
      const text = html("code", { style: it.loops && `margin-left:${Math.min(it.loops, 6)}ch` },
        html(`b.${it.unit}`, {}, name), operands, branchTag(it.branching), at === peaks[0].at && html("span.tag.peak", {}, "peak"));
      this.codeRows.push(html("div.row", events, this.measured([at], longest),
        meter(it.live[0], statistics.vgprs, "vgprs"), meter(it.live[1], peaks[1].count, "sgprs"),
        html("span.dim", {}, it.cycles), html("span.dim", {}, it.place?.[1]), text));
      return [it.label && html("div.label", {}, `${it.label}:`), this.codeRows[at]];
    });
    return this.pane("code", ["VGPRs", "SGPRs", "cyc.", "line", ""], rows);
  }
}
