// The controller of one trace: the current window and position, and the actions of the controls.

const SPEEDS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 20000];

class Player {
  // The optional `recordFrom(step, action)` fetches a trace that starts at `step`, and calls `action` on its player.
  constructor(trace, recordFrom) {
    const { program, run, graph, windowNames } = trace;
    for (const instruction of program.code) instruction.lineKey = `${instruction.file}:${instruction.line}`;
    this.trace = trace;
    this.recordFrom = recordFrom;
    this.lastStep = BigInt(run.steps);
    this.replays = trace.windows.map((window) => new Replay(program, window));
    this.replay = this.replays[0];
    this.emissions = new EmissionIndex(this.replays, run.outputLength);
    this.restoreState();
    const names = new VertexNames(graph);
    this.code = new CodePanes(program, this.breakpoints, (text) => this.handleBreakpointChange(text));
    this.input = new (graph.stretches ? SequencePanes : GraphPanes)(trace, names, (number) =>
      dispatchAction(() => this.visitEmission(number)),
    );
    this.memory = new MemoryPanes(program, names, this.code);
    this.chart = new WindowChart(run, this.replays[0].length, (position) => dispatchAction(() => this.seek(position)));
    this.overview = new Overview(trace, this.replays, this.emissions, (step) => this.visitStep(step));
    getById("title").textContent = trace.title;
    getById("sizes").textContent = run.sizes;
    const trapSuffix = run.trap && (run.trap.inVerify ? "; verify failed" : `; ${run.trap.kind} trap`);
    getById("headline").textContent =
      `${formatCompact(run.steps)} steps, peak ${run.peakExact ? "" : "at least "}${formatQuantity(run.peakBits, "bit")}${trapSuffix ?? ""}`;
    const options = windowNames.map((name, index) => {
      const { length, start } = this.replays[index];
      return new Option(
        `${name ? `${name}: ` : ""}${formatQuantity(length, "step")} from ${formatCompact(start)}`,
        index,
      );
    });
    setChildren(getById("window"), [
      ...options,
      Object.assign(new Option("a short window", "auxiliary"), { hidden: true }),
    ]);
    getById("window").hidden = this.replays.length < 2;
    getById("window").onchange = (event) => dispatchAction(() => this.seek(0, this.replays[event.target.value]));
  }

  // Distinguishes this trace from another that is opened later at the same URL.
  get fingerprint() {
    const { title, run, program } = this.trace;
    return [title, run.sizes, run.finished && run.steps, program.code.length, this.replays[0].start].join();
  }

  // Restores the breakpoints and position after a reload. Otherwise seeks to the trap, unless a start step was requested.
  restoreState() {
    const { program, run, title } = this.trace;
    const lineKeys = new Set(program.code.map(({ lineKey }) => lineKey));
    this.breakpoints = new Set(
      (tabStorage.get(`breakpoints ${title}`) ?? []).filter((lineKey) => lineKeys.has(lineKey)),
    );
    const { fingerprint, step } = tabStorage.get("position") ?? {};
    const opensAtTrap = run.trap && !run.trap.inVerify && this.replay.start === 0n;
    if (fingerprint === this.fingerprint) this.goTo(BigInt(step));
    else if (opensAtTrap) this.goTo(this.lastStep);
  }

  handleBreakpointChange(text) {
    tabStorage.set(`breakpoints ${this.trace.title}`, [...this.breakpoints]);
    this.setStatus(text);
  }

  seek(position, replay = this.replay) {
    this.pause();
    this.replay = replay;
    replay.seek(position);
  }

  // Seeks to `step` in the window that contains it and ends last. Returns false if no window contains it.
  goTo(step) {
    const candidates = this.replays.filter((candidate) => candidate.contains(step));
    const replay = candidates.find((candidate) => candidates.every(({ end }) => end <= candidate.end));
    if (replay) this.seek(Number(step - replay.start), replay);
    return Boolean(replay);
  }

  visitStep(step) {
    if (this.goTo(step)) {
      showView("stepper");
    } else if (this.recordFrom && step <= this.lastStep) {
      this.requestRecording(step, (player) => player.goTo(step));
    } else {
      const isPastEnd = step > this.lastStep && this.trace.run.finished;
      this.pendingWarning = isPastEnd
        ? `The run ends at step ${formatGrouped(this.lastStep)}.`
        : `That step is not on this page. Record it with --from-step ${step}`;
      return false;
    }
    return true;
  }

  requestRecording(step, action) {
    getById("sample").textContent = this.pendingWarning = `Recording from step ${formatGrouped(step)}…`;
    this.recordFrom(step, action);
  }

  stepEmission(direction) {
    const number = this.emissions.findAdjacent(this.replay, direction);
    if (number) this.visitEmission(number);
    else this.pendingWarning = `Nothing is emitted ${direction > 0 ? "after" : "before"} this step.`;
  }

  // A recording locates the emissions adjacent to its first step, so on a miss, record once from the current step.
  visitEmission(number, mayRecord = true) {
    const { step } = this.replay;
    if (this.emissions.steps.has(number)) {
      this.goTo(this.emissions.steps.get(number));
    } else if (this.recordFrom && mayRecord) {
      this.requestRecording(step, (player) => player.visitEmission(number, false));
    } else {
      const hint = this.recordFrom ? "" : ` Record with --from-step ${step}, or with more --overview-seconds.`;
      this.pendingWarning = `The step of emission ${formatGrouped(number)} was not found in the time allowed.${hint}`;
    }
  }

  seekUntil(direction, predicate) {
    this.seek(this.replay.findPosition(direction, predicate));
  }

  stepInstruction(direction) {
    this.seek(this.replay.position + direction);
  }

  stepLine(direction) {
    this.seekUntil(direction, (position) => this.replay.startsLine(position));
  }

  isAtBreakpoint(position) {
    return this.breakpoints.has(this.replay.getLineKey(position)) && this.replay.entersLine(position);
  }

  // `stepOver` and `stepOut` stop early at a breakpoint, as in a debugger.
  stepOver() {
    const { replay } = this;
    const [depth, line] = [replay.depth[replay.position], replay.getLineKey(replay.position)];
    const isDone = (position) =>
      replay.depth[position] < depth || (replay.depth[position] === depth && replay.getLineKey(position) !== line);
    this.seekUntil(1, (position) => isDone(position) || this.isAtBreakpoint(position));
  }

  stepOut() {
    const depth = this.replay.depth[this.replay.position];
    this.seekUntil(1, (position) => this.replay.depth[position] < depth || this.isAtBreakpoint(position));
  }

  pause() {
    cancelAnimationFrame(this.animationFrameId);
    this.animationFrameId = undefined;
    getById("play").textContent = "Play";
  }

  togglePlay() {
    const { replay } = this;
    if (this.animationFrameId) return this.pause();
    if (replay.position === replay.length) replay.seek(0);
    let [pendingSteps, previousTime] = [1, performance.now()];
    const advancePlayback = (now) => {
      pendingSteps += (Math.max(0, Math.min(now - previousTime, 250)) / 1000) * SPEEDS[getById("speed").value];
      previousTime = now;
      this.animationFrameId = requestAnimationFrame(advancePlayback);
      if (pendingSteps < 1) return;
      const target = replay.position + Math.floor(pendingSteps);
      pendingSteps %= 1;
      replay.seek(replay.findPosition(1, (position) => position >= target || this.isAtBreakpoint(position)));
      if (replay.position === replay.length || this.isAtBreakpoint(replay.position)) this.pause();
      this.render();
    };
    getById("play").textContent = "Pause";
    this.animationFrameId = requestAnimationFrame(advancePlayback);
  }

  setStatus(text, className = "") {
    Object.assign(getById("status"), { textContent: text, className });
  }

  get isAtTrap() {
    return Boolean(this.trace.run.trap) && this.replay.step === this.lastStep;
  }

  // Returns the status text for the last instruction and its effects.
  describeLastStep() {
    const { replay } = this;
    const { code, functions, globals } = this.trace.program;
    const getSlot = (frame, index) => (frame < 0 ? globals : functions[replay.frames[frame].index].slots)[index];
    const effects = replay.getEvents().map(([kind, ...operands]) => {
      if (kind === "push") return `pushed a frame of ${formatQuantity(functions[operands[0]].bits, "bit")}`;
      if (kind === "pop")
        return `freed ${formatQuantity(replay.space[replay.position - 1] - replay.space[replay.position], "bit")}`;
      if (kind === "guess") return `guessed ${operands[0]}`;
      if (kind === "emit") return `wrote ${operands[0]} to the output`;
      if (kind === "rewind") return "started a pass over the stream";
      if (kind === "read") return `read ${this.input.getLastRead(replay).text}`;
      if (kind === "random")
        return operands[0] === "coin" ? "drew a coin" : `read ${formatQuantity(operands[1], "bit")} of the random tape`;
      const slot = getSlot(operands[0], operands[1]);
      return `set ${slot.name}${kind === "cell" ? `[${formatIndex(slot, operands[2])}]` : ""} to ${formatTruncated(operands.at(-1))}`;
    });
    return `Last step: ${code[replay.pc[replay.position - 1]].text}${effects.length ? ` — ${[...new Set(effects)].join(", ")}` : ""}.`;
  }

  describeStart() {
    const { code, files } = this.trace.program;
    const { file } = code[this.replay.pc[0]];
    return file ? `The run starts here, by setting the constants of ${files[file].name}.` : "The run starts here.";
  }

  renderStatus() {
    const { replay } = this;
    const { run } = this.trace;
    const sentences = replay.position
      ? [this.describeLastStep()]
      : [replay.start ? "The recorded steps start here." : this.describeStart()];
    const isLastStep = replay.step === this.lastStep;
    if (replay.hasEmission())
      sentences.push(
        `This is emission ${formatGrouped(replay.getOutputLength())} of ${formatGrouped(run.outputLength)}.`,
      );
    if (replay.step === BigInt(run.peakStep))
      sentences.push(run.peakExact ? "This is the peak." : "The peak is at least this.");
    if (this.isAtTrap) {
      const prefix = run.trap.inVerify ? "The machine has halted, and verify trapped" : "The run traps here";
      return this.setStatus(
        `${prefix} (${run.trap.kind}, ${run.trapPlace.file}:${run.trapPlace.line}): ${run.trap.message}`,
        "alarm trapped",
      );
    }
    if (isLastStep)
      sentences.push(
        `The machine has halted${run.accepted === null ? "" : run.accepted ? " and accepted" : " and rejected"}.`,
      );
    else if (replay.position === replay.length)
      sentences.push(`The recorded steps end here, but the run goes on: see “Whole run”.`);
    else if (!replay.position) sentences.push("Press → for the next line, or ? for all the keys.");
    return this.setStatus(sentences.join(" "));
  }

  render() {
    if (!getById("overview").hidden) this.overview.render();
    if (getById("stepper").hidden) return;
    const { replay } = this;
    if (document.activeElement !== getById("step")) getById("step").value = formatGrouped(replay.step);
    getById("step").style.width = `${Math.min(40, Math.max(12, formatGrouped(replay.end).length + 2))}ch`;
    const windowIndex = this.replays.indexOf(replay);
    getById("window").value = windowIndex < this.trace.windowNames.length ? windowIndex : "auxiliary";
    tabStorage.set("position", { fingerprint: this.fingerprint, step: String(replay.step) });
    getById("speed-text").textContent = `${formatQuantity(SPEEDS[getById("speed").value], "step")}/s`;
    if (this.pendingWarning) this.setStatus(this.pendingWarning, "alarm");
    else this.renderStatus();
    this.pendingWarning = undefined;
    for (const pane of [this.memory, this.code, this.input, this.chart]) pane.render(replay, this.isAtTrap);
  }
}

function changeSpeed(delta) {
  getById("speed").value = Number(getById("speed").value) + delta;
}

// Each entry is [button id, keys, help text, action(player)].
const CONTROLS = [
  ["line", ["ArrowRight", "PageDown"], "forward one line", (player) => player.stepLine(1)],
  ["line-back", ["ArrowLeft", "PageUp"], "back one line", (player) => player.stepLine(-1)],
  ["instruction", ["ArrowDown"], "forward one instruction", (player) => player.stepInstruction(1)],
  ["instruction-back", ["ArrowUp"], "back one instruction", (player) => player.stepInstruction(-1)],
  ["over", ["n"], "next line, over any calls", (player) => player.stepOver()],
  ["out", ["o"], "out of this call", (player) => player.stepOut()],
  ["play", [" "], "play or pause", (player) => player.togglePlay()],
  [null, ["+", "="], "faster", () => changeSpeed(1)],
  [null, ["-"], "slower", () => changeSpeed(-1)],
  [
    null,
    ["b"],
    "breakpoint on this line; or click a line's number",
    ({ code, replay }) => code.toggleBreakpoint(replay.getLineKey(replay.position)),
  ],
  [
    "continue",
    ["c"],
    "on to the next breakpoint",
    (player) => player.seekUntil(1, (position) => player.isAtBreakpoint(position)),
  ],
  [
    "continue-back",
    ["r"],
    "back to the last breakpoint",
    (player) => player.seekUntil(-1, (position) => player.isAtBreakpoint(position)),
  ],
  ["emission", ["]"], "on to the next emission", (player) => player.stepEmission(1)],
  ["emission-back", ["["], "back to the last emission", (player) => player.stepEmission(-1)],
  ["peak", ["p"], "jump to the peak", (player) => player.visitStep(BigInt(player.trace.run.peakStep))],
  ["first", ["Home"], "the first step of the run", (player) => player.visitStep(0n)],
  ["last", ["End"], "the last step, or the trap", (player) => player.visitStep(player.lastStep)],
  [null, ["g"], "type a step to go to", () => getById("step").focus()],
  ["zoom-in", ["z"], "zoom the chart in", ({ chart, replay }) => chart.zoom(replay, 1 / 4)],
  ["zoom-out", ["x"], "zoom the chart out", ({ chart, replay }) => chart.zoom(replay, 4)],
  [
    "drawing",
    ["m"],
    "the input as a matrix or a drawing",
    ({ input }) => (input.showsDrawing = input.fitsOneTile && !input.showsDrawing),
  ],
];
