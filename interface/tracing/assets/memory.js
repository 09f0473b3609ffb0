// The stack and work tape panes. They show the same registers as values and as bits, in the order of spec/space.md.

const MAX_VISIBLE_FRAMES = 48;
const ARRAY_PAGE_SIZE = 32;
const MAX_VISIBLE_BITS = 8192;
const MAX_LABELLED_BITS = 180;
const LONG_TAPE_BITS = 400;
const FRAME_HUES = [212, 140, 22, 282, 176, 338, 78];

const formatBinary = (value, width) =>
  width ? BigInt.asUintN(width, BigInt(value)).toString(2).padStart(width, "0") : "";

function formatTruncated(value) {
  const digits = String(value);
  return digits.length <= 24 ? digits : `${digits.slice(0, 8)}…${digits.slice(-4)} (${digits.length} digits)`;
}

// Formats the flat `offset` as an array index, or as comma-separated indices if `slot` has several axes.
function formatIndex(slot, offset) {
  let quotient = BigInt(offset);
  if (!slot.axes.length) return `${BigInt(slot.first) + quotient}`;
  const indices = [];
  for (const [first, length] of [...slot.axes].reverse()) {
    indices.unshift(BigInt(first) + (quotient % BigInt(length)));
    quotient /= BigInt(length);
  }
  return indices.join(", ");
}

// Returns the separator before the cell at `offset`: a space, with brackets for each axis whose row ends there.
function formatCellSeparator(slot, offset) {
  let [closedAxisCount, stride] = [0, 1];
  for (const [, length] of slot.axes.slice(1).reverse()) {
    stride *= Number(length);
    if (offset % stride === 0) closedAxisCount++;
  }
  return `${"]".repeat(closedAxisCount)} ${"[".repeat(closedAxisCount)}`;
}

function applyFrameColour(node, depth) {
  node.style.setProperty("--hue", depth < 0 ? 212 : FRAME_HUES[depth % FRAME_HUES.length]);
  node.style.setProperty("--saturation", depth < 0 ? "8%" : "72%");
  return node;
}

class MemoryPanes {
  constructor(program, names, code) {
    this.program = program;
    this.names = names;
    this.stack = getById("stack");
    this.tape = getById("tape");
    for (const pane of [this.stack, this.tape]) {
      pane.onmouseover = (event) => this.highlightRegister(event.target.closest("[data-key]"));
      pane.onmouseleave = () => this.highlightRegister();
    }
    this.stack.onclick = (event) => {
      const instruction = program.code[event.target.closest("h3")?.parentNode.dataset.address];
      if (instruction) code.revealLine(instruction.lineKey);
    };
  }

  highlightRegister(node) {
    const linkedNodes = node ? document.querySelectorAll(`[data-key="${node.dataset.key}"]`) : [];
    setExclusiveClass(this.stack, "linked", []);
    setExclusiveClass(this.tape, "linked", linkedNodes);
    getById("owner").textContent = node?.title ?? "";
  }

  // Returns the register groups in tape order: the program counter and globals, then the frames, innermost first.
  // Catalysts form an extra group at the front, which is not on the tape.
  getRegisterGroups(replay) {
    const { program } = this;
    const createAddressEntry = (name, longName, value) => ({
      slot: { name, longName, width: program.addressBits, bits: program.addressBits },
      value,
    });
    const createEntries = (slots, values) => slots.map((slot, index) => ({ slot, index, value: values[index] }));
    let address = replay.pc[replay.position];
    const counterEntry = createAddressEntry("pc", "program counter", address);
    const globals = createEntries(program.globals, replay.globals);
    const charged = globals.filter(({ slot }) => !slot.catalytic);
    const catalysts = globals.filter(({ slot }) => slot.catalytic);
    const title = charged.length ? "counter and globals" : "program counter";
    const groups = [{ depth: -1, title, bits: program.baseBits, entries: [counterEntry, ...charged] }];
    if (catalysts.length) groups.unshift({ depth: -1, title: "catalyst, not charged", bits: 0, entries: catalysts });
    for (let depth = replay.frames.length - 1; depth >= 0 && groups.length <= MAX_VISIBLE_FRAMES; depth--) {
      const { index, caller, values } = replay.frames[depth];
      const { name, bits, slots } = program.functions[index];
      const returnEntries = caller === null ? [] : [createAddressEntry("ret", "return address", caller)];
      groups.push({ depth, title: name, bits, address, entries: [...returnEntries, ...createEntries(slots, values)] });
      address = caller;
    }
    return groups;
  }

  getCellValues(slot, value) {
    return Array.from(
      { length: Math.min(slot.cells, this.program.shownCells) },
      (_, offset) => value[offset] ?? slot.lo,
    );
  }

  // Returns the suffix to display after `value`: a symbol's character, or a vertex's label if it differs from its number.
  formatLabel(slot, value) {
    if (slot.tag === "symbol" && value >= 32 && value <= 0x10ffff) return ` ('${String.fromCodePoint(value)}')`;
    const label = slot.tag === "vertex" ? this.names.getCustomLabel(value) : undefined;
    return label === undefined ? "" : ` (${label})`;
  }

  createValueNode(slot, value, changedCell) {
    if (!("cells" in slot)) return createSpan("value", formatTruncated(value), this.formatLabel(slot, value));
    // A long array would push the frames out of view, so show one page of it unless the pane is enlarged.
    const cellValues = this.getCellValues(slot, value);
    const pageSize = getById("stack-pane").classList.contains("enlarged") ? cellValues.length : ARRAY_PAGE_SIZE;
    const first = changedCell < cellValues.length ? changedCell - (changedCell % pageSize) : 0;
    const pageValues = cellValues.slice(first, first + pageSize);
    const cells = pageValues.flatMap((cell, i) => [
      i ? formatCellSeparator(slot, first + i) : "",
      this.createCellNode(slot, first + i, cell, changedCell),
    ]);
    const prefix = first ? `from ${formatIndex(slot, first)}: ` : "";
    const depth = pageValues.length ? slot.axes.slice(1).length : 0;
    return createSpan(
      "value",
      `[${prefix}`,
      "[".repeat(depth),
      ...cells,
      "]".repeat(depth),
      slot.cells > pageValues.length ? ` … ${formatGrouped(slot.cells)} cells]` : "]",
    );
  }

  // An array with one cell per vertex (`slot.byVertex`) is assumed to be indexed by vertex.
  createCellNode(slot, offset, value, changedCell) {
    const text = `${formatTruncated(value)}${this.formatLabel(slot, value)}`;
    const label = slot.byVertex ? this.names.getCustomLabel(offset + 1) : undefined;
    const title = `${slot.name}[${formatIndex(slot, offset)}${label === undefined ? "" : ` (${label})`}] = ${text}`;
    return Object.assign(createSpan(offset === changedCell ? "cell changed" : "", text), { title });
  }

  describeRegister({ title }, { slot, value }) {
    const displayName = slot.longName ?? (slot.name.startsWith("%") ? `temporary ${slot.name}` : slot.name);
    const range = slot.range && (slot.range === slot.bounds ? slot.range : `${slot.range}, which is ${slot.bounds}`);
    const shape = slot.axes?.length
      ? `(${slot.axes.map(([, length]) => length).join(" by ")}) from [${slot.axes.map(([first]) => first).join(", ")}]`
      : `from index ${slot.first}`;
    const valueText =
      "cells" in slot
        ? `${formatQuantity(slot.cells, "cell")} ${shape}, each in ${range}`
        : `${formatTruncated(value)}${this.formatLabel(slot, value)}${range ? ` in ${range}` : ""}`;
    return `${title}: ${displayName} = ${valueText}; ${formatQuantity(slot.bits, "bit")}`;
  }

  createTapeField({ slot, value }) {
    const values = "cells" in slot ? this.getCellValues(slot, value) : [value];
    const bits = values
      .slice(0, Math.ceil(MAX_VISIBLE_BITS / slot.width))
      .map((cellValue) => formatBinary(cellValue, slot.width))
      .join("")
      .slice(0, MAX_VISIBLE_BITS);
    const overflowNodes =
      bits.length < slot.bits
        ? [createSpan("aside", ` and ${formatQuantity(slot.bits - bits.length, "more bit")} `)]
        : [];
    return createSpan("field", createSpan("bits", bits), ...overflowNodes, createSpan("name", slot.name));
  }

  render(replay) {
    const space = replay.space[replay.position];
    const writeEvent = replay.getEvents().find(([kind]) => kind === "set" || kind === "cell") ?? [];
    const [frames, fields] = [[], []];
    let [stackBits, tapeBits, drawnBits] = [0, 0, 0];
    const groups = this.getRegisterGroups(replay);
    for (const group of groups) {
      const registers = group.entries.map((entry, position) => {
        const changed = writeEvent[1] === group.depth && writeEvent[2] === entry.index;
        const value = this.createValueNode(
          entry.slot,
          entry.value,
          changed && writeEvent[0] === "cell" ? writeEvent[3] : undefined,
        );
        const register = createSpan(
          "register",
          createSpan("name", entry.slot.name),
          " ",
          value,
          createSpan("width", formatGrouped(entry.slot.bits)),
        );
        const nodes = [register];
        if (entry.slot.bits && !entry.slot.catalytic && drawnBits < MAX_VISIBLE_BITS) {
          const field = applyFrameColour(this.createTapeField(entry), group.depth);
          drawnBits += field.firstChild.textContent.length;
          tapeBits += entry.slot.bits;
          fields.push(field);
          nodes.push(field);
        }
        for (const node of nodes) {
          node.dataset.key = `${frames.length} ${position}`;
          node.title = this.describeRegister(group, entry);
          node.classList.toggle("changed", changed && (node !== register || writeEvent[0] === "set"));
        }
        return register;
      });
      frames.push(this.createFrameNode(group, registers));
      stackBits += group.bits;
    }
    const hiddenFrameCount = replay.frames.length - groups.filter(({ depth }) => depth >= 0).length;
    if (hiddenFrameCount)
      frames.push(
        createElement(
          "p",
          "empty",
          `and ${formatQuantity(hiddenFrameCount, "more frame")}, with ${formatQuantity(space - stackBits, "bit")}`,
        ),
      );
    if (tapeBits < space) fields.push(createSpan("aside", ` and ${formatQuantity(space - tapeBits, "more bit")}`));
    setChildren(this.stack, frames);
    setChildren(this.tape, fields);
    const showsLabels = replay.peakBits <= MAX_LABELLED_BITS || getById("tape-pane").classList.contains("enlarged");
    this.tape.className = `scroll ${showsLabels ? "labelled" : replay.peakBits > LONG_TAPE_BITS ? "long" : ""}`;
    getById("bits").textContent = formatQuantity(space, "bit");
    if (replay.peakBits > LONG_TAPE_BITS) scrollToChild(this.tape, this.tape.querySelector(".changed"));
  }

  createFrameNode({ depth, title, bits, address }, registers) {
    const line = this.program.code[address] ? `line ${this.program.code[address].line}` : "";
    const heading = createElement(
      "h3",
      "",
      createSpan("name", title.split(".").at(-1)),
      createSpan("at", line),
      createSpan("total", formatQuantity(bits, "bit")),
    );
    const frame = applyFrameColour(
      createElement("div", "frame", heading, createElement("div", "registers", ...registers)),
      depth,
    );
    heading.title = title;
    if (line) frame.dataset.address = address;
    return frame;
  }
}
