// Draws a word, array or stream input as rows of cells, highlighting the last one read.

const MAX_ITEM_LENGTH = 12;

function truncateMiddle(text, maxLength) {
  const characters = [...text];
  return characters.length <= maxLength
    ? text
    : `${characters.slice(0, maxLength / 2 - 1).join("")}…${characters.slice(-maxLength / 2).join("")}`;
}

class SequencePanes extends InputPanes {
  constructor(trace, ...args) {
    super(trace, ...args);
    this.isStream = this.graph.declared.startsWith("stream");
    getById("drawing").hidden = true;
  }

  getItem(position) {
    const { stretches: chunks, side } = this.graph;
    return chunks[Math.floor((position - 1) / side)]?.[(position - 1) % side];
  }

  // In the result, `readPosition` is the position of the last read, or the head position for a stream.
  getLastRead(replay) {
    const { window, position } = replay;
    const [, , readPosition, text] =
      replay.getEvents(replay.lastRead[position]).find(([kind]) => kind === "read") ?? [];
    if (!this.isStream) {
      const placeholder = window.queries === "0" ? "nothing read yet" : "no read in this window yet";
      return { readPosition, text: readPosition ? `position ${formatGrouped(readPosition)} = ${text}` : placeholder };
    }
    const passes = window.passes + replay.passes[position];
    const rewound = replay.passes[position] > replay.passes[replay.lastRead[position]];
    const head = rewound ? 0 : (readPosition ?? window.head);
    const headText = head ? `item ${formatGrouped(head)} = ${text ?? this.getItem(head)}` : "at the start";
    return { readPosition: head, text: passes ? `pass ${formatGrouped(passes)}, ${headText}` : "no pass yet" };
  }

  draw({ context, width, height, em, setFontSize }, { readPosition }) {
    const { length, declared, perItem, stretches: chunks } = this.graph;
    setFontSize(0.8 * em);
    drawText(context, length ? declared : `${declared}: empty`, 0.5 * em, 0.8 * em, COLOURS.muted);
    this.maxTextLength ??= Object.values(chunks)
      .flat()
      .reduce((maxLength, text) => Math.max(maxLength, text.length), 1);
    // A cell must fit both its text and the position label below it.
    const cellWidth =
      Math.max(0.62 * Math.min(this.maxTextLength, MAX_ITEM_LENGTH) + 0.8, 0.4 * String(length).length + 0.4) * em;
    const [top, rowHeight] = [1.8 * em, 2.5 * em];
    const columnCount = perItem * Math.max(1, Math.floor((width - em) / (cellWidth * perItem)));
    const rowCount = Math.max(
      1,
      Math.min(Math.floor((height - top) / rowHeight), Math.ceil(this.graph.side / columnCount)),
    );
    const first =
      Math.floor((Math.max(readPosition ?? 1, 1) - 1) / (rowCount * columnCount)) * rowCount * columnCount + 1;
    this.describePoint = (x, y) => {
      const [row, column] = [Math.floor((y - top) / rowHeight), Math.floor((x - 0.5 * em) / cellWidth)];
      const position = first + row * columnCount + column;
      const isInBounds = row >= 0 && row < rowCount && column >= 0 && column < columnCount && position <= length;
      return isInBounds ? `${formatGrouped(position)}: ${this.getItem(position) ?? "not on the page"}` : "";
    };
    for (let position = first; position < first + rowCount * columnCount && position <= length; position++) {
      const x = 0.5 * em + ((position - first) % columnCount) * cellWidth;
      const y = top + Math.floor((position - first) / columnCount) * rowHeight;
      const isConsumed = this.isStream && position < readPosition;
      context.fillStyle = position === readPosition ? "#ffe58a" : isConsumed ? "#dde2e9" : "#f1f3f6";
      context.fillRect(x, y, cellWidth - (position % perItem ? 0 : 0.2 * em), 1.5 * em);
      setFontSize(em);
      const text = this.getItem(position) ?? "…";
      drawText(
        context,
        text === " " ? "␣" : truncateMiddle(text, MAX_ITEM_LENGTH),
        x + cellWidth / 2 - 0.1 * em,
        y + 0.78 * em,
        isConsumed ? COLOURS.muted : COLOURS.text,
        "center",
      );
      setFontSize(0.6 * em);
      drawText(
        context,
        String(position),
        x + cellWidth / 2 - 0.1 * em,
        y + 1.95 * em,
        position === readPosition ? COLOURS.alert : COLOURS.muted,
        "center",
      );
    }
  }
}
