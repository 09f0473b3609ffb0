// Replays a recorded window forwards and backwards by applying its events (see recording.py). It executes no
// instructions. A `position` is a step offset from the start of the window.

class Replay {
  constructor(program, window) {
    this.program = program;
    this.window = window;
    this.start = BigInt(window.start);
    this.length = window.steps.length;
    this.end = this.start + BigInt(this.length);
    this.position = 0;
    this.globals = structuredClone(window.globals);
    this.frames = window.frames.map(([index, caller, values]) => ({ index, caller, values: structuredClone(values) }));
    // The undo log, indexed by position.
    this.overwrittenValues = [];
    this.poppedFrames = [];
    this.precomputeColumns();
  }

  // Precomputes the counters at every position, so that charts and searches need not replay the events.
  precomputeColumns() {
    const { functions, baseBits } = this.program;
    const createColumn = () => new Int32Array(this.length + 1);
    for (const name of ["pc", "depth", "space", "lastRead", "queries", "coin", "tape", "emitted", "passes"])
      this[name] = createColumn();
    this.output = [...this.window.output];
    const frameSizes = this.frames.map((frame) => functions[frame.index].bits);
    let space = frameSizes.reduce((sum, bits) => sum + bits, baseBits);
    let [lastRead, queries, passes] = [0, 0, 0];
    const random = { coin: 0, tape: 0 };
    this.peakBits = space;
    for (let position = 0; position <= this.length; position++) {
      for (const event of this.getEvents(position)) {
        if (event[0] === "push") space += frameSizes[frameSizes.push(functions[event[1]].bits) - 1];
        else if (event[0] === "pop") space -= frameSizes.pop();
        else if (event[0] === "read") [lastRead, queries] = [position, queries + 1];
        else if (event[0] === "rewind") passes++;
        else if (event[0] === "random") random[event[1]] += event[2];
        else if (event[0] === "emit") this.output.push(event.slice(1));
      }
      this.pc[position] = position ? this.getRecord(position)[0] : this.window.pc;
      this.depth[position] = frameSizes.length;
      this.space[position] = space;
      this.lastRead[position] = lastRead;
      this.queries[position] = queries;
      this.passes[position] = passes;
      this.coin[position] = random.coin;
      this.tape[position] = random.tape;
      this.emitted[position] = this.output.length;
      this.peakBits = Math.max(this.peakBits, space);
    }
  }

  getRecord(position) {
    return this.window.records[this.window.steps[position - 1]];
  }

  // Returns the events of the step that ends at `position`.
  getEvents(position = this.position) {
    return position ? this.getRecord(position).slice(1) : [];
  }

  get step() {
    return this.start + BigInt(this.position);
  }

  hasEmission(position = this.position) {
    return position > 0 && this.emitted[position] > this.emitted[position - 1];
  }

  getOutputLength(position = this.position) {
    return this.window.outputLength + this.emitted[position] - this.window.output.length;
  }

  contains(step) {
    return this.start <= step && step <= this.end;
  }

  seek(position) {
    const target = Math.max(0, Math.min(this.length, position));
    while (this.position < target) this.applyStep(++this.position);
    while (this.position > target) this.undoStep(this.position--);
  }

  // Returns the [container, key] that a "set" or "cell" event writes to.
  resolveWriteTarget([kind, frame, slot, offset]) {
    const values = frame < 0 ? this.globals : this.frames[frame].values;
    return kind === "set" ? [values, slot] : [values[slot], offset];
  }

  applyStep(position) {
    for (const event of this.getEvents(position)) {
      if (event[0] === "set" || event[0] === "cell") {
        const [container, key] = this.resolveWriteTarget(event);
        this.overwrittenValues[position] = container[key];
        container[key] = event.at(-1);
      } else if (event[0] === "push") {
        const [, index, caller, argumentValues] = event;
        const values = this.program.functions[index].slots.map(
          (slot, i) => argumentValues[i] ?? ("cells" in slot ? {} : slot.lo),
        );
        this.frames.push({ index, caller, values });
      } else if (event[0] === "pop") {
        (this.poppedFrames[position] ??= []).push(this.frames.pop());
      }
    }
  }

  undoStep(position) {
    for (const event of this.getEvents(position).reverse()) {
      if (event[0] === "set" || event[0] === "cell") {
        const [container, key] = this.resolveWriteTarget(event);
        container[key] = this.overwrittenValues[position];
      } else if (event[0] === "push") {
        this.frames.pop();
      } else if (event[0] === "pop") {
        this.frames.push(this.poppedFrames[position].pop());
      }
    }
  }

  // Returns the line key of the next instruction at `position`, or "" if the machine has halted.
  getLineKey(position) {
    return this.program.code[this.pc[position]]?.lineKey ?? "";
  }

  startsLine(position) {
    return (
      this.depth[position] !== this.depth[position - 1] || this.getLineKey(position) !== this.getLineKey(position - 1)
    );
  }

  // Like `startsLine`, but false on a return from a call.
  entersLine(position) {
    return this.startsLine(position) && this.depth[position] >= this.depth[position - 1];
  }

  // Returns the nearest position in `direction` that satisfies `predicate`, or else the window's boundary.
  findPosition(direction, predicate) {
    let position = this.position + direction;
    while (position > 0 && position < this.length && !predicate(position)) position += direction;
    return position;
  }
}
