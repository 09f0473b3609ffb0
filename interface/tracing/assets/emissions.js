// Maps each emission number, counted from 1, to the step that wrote that output value, across all windows.

class EmissionIndex {
  constructor(replays, totalCount) {
    this.totalCount = totalCount;
    this.steps = new Map();
    for (const replay of replays) {
      for (let position = 1; position <= replay.length; position++) {
        if (replay.hasEmission(position))
          this.steps.set(replay.getOutputLength(position), replay.start + BigInt(position));
      }
    }
  }

  // Returns the number of the next emission in `direction` (1 or -1), or undefined if there is none.
  findAdjacent(replay, direction) {
    const emittedCount = replay.getOutputLength();
    const previousNumber = replay.step === this.steps.get(emittedCount) ? emittedCount - 1 : emittedCount;
    const number = direction > 0 ? emittedCount + 1 : previousNumber;
    return number >= 1 && number <= this.totalCount ? number : undefined;
  }
}
