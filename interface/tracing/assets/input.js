// The panes of the input and of the output tape.

// The page includes this many of the first and last output values. Keep in sync with recording.py.
const OUTPUT_HEAD_LENGTH = 2000;
const OUTPUT_TAIL_LENGTH = 200;

// Subclasses implement `getLastRead` and `draw`. `draw` sets `describePoint(x, y)`, which returns the tooltip text.
class InputPanes {
  // `visitEmission(number)` seeks to the step that wrote output value `number`.
  constructor({ graph, firstOutput }, names, visitEmission) {
    Object.assign(this, { graph, firstOutput, names });
    const canvas = getById("graph");
    const setTooltip = (text = "") => (getById("pointed").textContent = canvas.title = text);
    canvas.onpointermove = (event) => setTooltip(this.describePoint(event.offsetX, event.offsetY));
    canvas.onpointerleave = () => setTooltip();
    getById("output").onclick = (event) =>
      event.target.dataset.number && visitEmission(Number(event.target.dataset.number));
  }

  getLabel(v) {
    return this.names.getName(v);
  }

  // Returns the output values to display at the current position, as [text, vertex] pairs.
  getVisibleOutput(replay) {
    const { window } = replay;
    const windowOutput = replay.output.slice(0, replay.emitted[replay.position]);
    if (replay.getOutputLength() > OUTPUT_HEAD_LENGTH) return windowOutput.slice(-OUTPUT_TAIL_LENGTH);
    return [...this.firstOutput.slice(0, window.outputLength - window.output.length), ...windowOutput];
  }

  render(replay) {
    const { position, window } = replay;
    const read = this.getLastRead(replay);
    const output = this.getVisibleOutput(replay);
    const emitted = new Set(output.map(([, vertex]) => vertex));
    getById("reading").textContent = getById("reading").title = read.text;
    getById("reading").classList.toggle("changed", position > 0 && replay.lastRead[position] === position);
    const getTotal = (initialCount, countsByPosition) => BigInt(initialCount) + BigInt(countsByPosition[position]);
    const formatCount = (count, noun, plural) => `${formatCompact(count)} ${count === 1n ? noun : plural}`;
    const [coinCount, tapeBits] = [
      getTotal(window.random.coin, replay.coin),
      getTotal(window.random.tape, replay.tape),
    ];
    const usage = [formatCount(getTotal(window.queries, replay.queries), "query", "queries")];
    if (coinCount) usage.push(formatCount(coinCount, "coin", "coins"));
    if (tapeBits) usage.push(formatCount(tapeBits, "tape bit", "tape bits"));
    getById("spent").textContent = getById("spent").title = usage.join(", ");
    this.renderOutput(replay, output);
    this.draw(prepareCanvas(getById("graph")), read, emitted);
  }

  renderOutput(replay, output) {
    const length = replay.getOutputLength();
    const pane = getById("output");
    if (length !== this.renderedOutputLength) {
      const cells = output.map(([text]) => createSpan("cell", text));
      cells.forEach((cell, index) => (cell.dataset.number = length - cells.length + index + 1));
      setChildren(pane, length > cells.length ? [createSpan("aside", "…"), ...cells] : cells);
      getById("output-length").textContent = formatQuantity(length, "value");
      pane.scrollTop = pane.scrollHeight;
      this.renderedOutputLength = length;
    }
    setExclusiveClass(pane, "changed", replay.hasEmission() ? [pane.lastChild] : []);
  }
}
