// Replays one window of a Turing machine's run from the rule index of each move, with an undo stack to step back.

class Replay {
  constructor(trace, recordedWindow) {
    this.trace = trace;
    this.ruleIndices = recordedWindow.taken;
    this.first = this.move = recordedWindow.first;
    this.last = recordedWindow.first + recordedWindow.taken.length;
    this.stateNumber = recordedWindow.state;
    this.undoStack = [];
    this.tapes = recordedWindow.tapes.map(({ start, text, head, low, high }, index) => ({
      symbols: new Map([...text].map((symbol, offset) => [start + offset, symbol])),
      charged: trace.roles[index] === "work",
      head,
      low,
      high,
    }));
  }

  get state() {
    return this.trace.states[this.stateNumber];
  }
  get nextRule() {
    return this.ruleIndices[this.move - this.first];
  }
  get visitedCellCount() {
    return this.tapes.reduce((sum, tape) => sum + tape.high - tape.low + 1, 0);
  }

  contains(move) {
    return this.first <= move && move <= this.last;
  }
  getSymbol(tape, cell) {
    return tape.symbols.get(cell) ?? this.trace.blank;
  }

  stepForward() {
    const [action, target] = this.state.rules[this.nextRule];
    const { writes, moves } = this.trace.actions[action];
    const undoRecord = [this.stateNumber];
    this.tapes.forEach((tape, index) => {
      undoRecord.push(tape.head, tape.low, tape.high, this.getSymbol(tape, tape.head));
      if (writes[index] !== null) tape.symbols.set(tape.head, writes[index]);
      tape.head += moves[index];
      if (tape.charged) [tape.low, tape.high] = [Math.min(tape.low, tape.head), Math.max(tape.high, tape.head)];
    });
    this.undoStack.push(undoRecord);
    this.stateNumber = target;
    this.move += 1;
  }

  stepBack() {
    const undoRecord = this.undoStack.pop();
    for (const tape of [...this.tapes].reverse()) {
      const symbol = undoRecord.pop();
      [tape.head, tape.low, tape.high] = undoRecord.splice(-3);
      tape.symbols.set(tape.head, symbol);
    }
    this.stateNumber = undoRecord.pop();
    this.move -= 1;
  }

  goTo(move) {
    while (this.move < Math.min(move, this.last)) this.stepForward();
    while (this.move > Math.max(move, this.first)) this.stepBack();
  }

  // Steps in `direction` until `getKey(state)` changes or the window ends.
  stepUntilChange(direction, getKey) {
    const initialKey = getKey(this.state);
    while (this.contains(this.move + direction) && getKey(this.state) === initialKey) this.goTo(this.move + direction);
  }
}
