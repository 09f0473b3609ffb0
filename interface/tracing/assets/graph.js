// Draws a graph as an adjacency matrix or a node-link diagram, highlighting the last query and the emitted vertices.

class GraphPanes extends InputPanes {
  constructor(trace, ...args) {
    super(trace, ...args);
    const { graph, program } = trace;
    this.tiles = new Map(Object.entries(graph.tiles).map(([key, text]) => [key, atob(text)]));
    this.fitsOneTile = graph.n <= graph.side;
    this.showsDrawing = this.fitsOneTile && graph.edges <= 3 * graph.n && !program.readsMatrix;
    getById("drawing").hidden = !this.fitsOneTile;
  }

  getTileCoordinates(u, v) {
    return [u, v].map((vertex) => Math.floor((vertex - 1) / this.graph.side));
  }

  hasEdge(u, v, tile = this.tiles.get(this.getTileCoordinates(u, v).join())) {
    const { side } = this.graph;
    const bit = ((u - 1) % side) * side + ((v - 1) % side);
    return Boolean(tile?.charCodeAt(bit >> 3) & (128 >> (bit & 7)));
  }

  // Returns the most recent query: its vertex `u`, its other endpoint `v` if it has one, and its description `text`.
  getLastRead(replay) {
    const event = replay.getEvents(replay.lastRead[replay.position]).find(([kind]) => kind === "read");
    if (!event) return { text: replay.window.queries === "0" ? "nothing read yet" : "no read in this window yet" };
    const [, kind, u, operand, result] = event;
    if (kind === "edge")
      return { u, v: operand, text: `edge(${this.getLabel(u)}, ${this.getLabel(operand)}) = ${result}` };
    if (kind === "degree") return { u, text: `degree(${this.getLabel(u)}) = ${result}` };
    return {
      u,
      v: result || undefined,
      text: `neighbor(${this.getLabel(u)}, ${operand}) = ${result && this.getLabel(result)}`,
    };
  }

  draw(...args) {
    getById("drawing").textContent = this.showsDrawing ? "Matrix" : "Drawing";
    (this.showsDrawing ? this.drawGraph : this.drawMatrix).call(this, ...args);
  }

  drawMatrix({ context, width, height, em, setFontSize }, { u, v }, emitted) {
    const { n, side } = this.graph;
    const tile = this.getTileCoordinates(u ?? 1, v ?? u ?? 1);
    const [top, left] = tile.map((index) => index * side + 1);
    const [rowCount, columnCount] = [top, left].map((first) => Math.min(side, n - first + 1));
    const range = (first, count) => Array.from({ length: count }, (_, i) => first + i);
    setFontSize(0.8 * em);
    const names = this.names.abbreviate(
      [...new Set([...range(top, rowCount), ...range(left, columnCount)])],
      Math.max(7, Math.floor(width / em / 2.6)),
    );
    const maxNameWidth = Math.max(...[...names.values()].map((name) => context.measureText(name).width));
    // Rotate labels that are wider than their columns, provided that every column then fits its label.
    const rotateLabels =
      maxNameWidth * 1.15 * side > Math.min(width - maxNameWidth, height) - 2 * em &&
      0.9 * em * side <= Math.min(width, height) - maxNameWidth - 1.3 * em;
    const margin = { left: maxNameWidth + 0.9 * em, top: rotateLabels ? maxNameWidth + 0.9 * em : 1.6 * em };
    const cellSize = Math.min((width - margin.left - 0.6 * em) / side, (height - margin.top - 0.3 * em) / side);
    const getColumnX = (column) => margin.left + (column - left) * cellSize;
    const getRowY = (row) => margin.top + (row - top) * cellSize;
    const fillRectangle = (colour, ...rectangle) => {
      context.fillStyle = colour;
      context.fillRect(...rectangle);
    };
    fillRectangle("#f1f3f6", getColumnX(left), getRowY(top), columnCount * cellSize, rowCount * cellSize);
    for (const row of range(top, rowCount).filter((index) => emitted.has(index))) {
      fillRectangle("#d3f0dc", getColumnX(left), getRowY(row), columnCount * cellSize, cellSize);
      fillRectangle(COLOURS.output, getColumnX(left) - 0.4 * em, getRowY(row), 0.3 * em, cellSize);
    }
    for (const column of range(left, columnCount).filter((index) => emitted.has(index)))
      fillRectangle(COLOURS.output, getColumnX(column), getRowY(top) - 0.4 * em, cellSize, 0.3 * em);
    if (u) fillRectangle("#ffe58a", getColumnX(left), getRowY(u), columnCount * cellSize, cellSize);
    if (v) fillRectangle("#ffe58a", getColumnX(v), getRowY(top), cellSize, rowCount * cellSize);
    const padding = cellSize > 4 ? 0.12 * cellSize : 0;
    const entries = this.tiles.get(tile.join());
    for (let row = top; entries && row < top + rowCount; row++) {
      for (let column = left; column < left + columnCount; column++) {
        const colour =
          row === u || column === v ? "#8a5a00" : emitted.has(row) && emitted.has(column) ? COLOURS.output : "#6d7a8a";
        if (this.hasEdge(row, column, entries))
          fillRectangle(
            colour,
            getColumnX(column) + padding,
            getRowY(row) + padding,
            cellSize - 2 * padding,
            cellSize - 2 * padding,
          );
      }
    }
    if (!entries)
      drawText(context, "this tile is not on the page", getColumnX(left) + 2, getRowY(top) + em, COLOURS.muted);
    if (u && v) {
      context.strokeStyle = COLOURS.alert;
      context.lineWidth = 0.17 * em;
      context.strokeRect(getColumnX(v) - 0.12 * em, getRowY(u) - 0.12 * em, cellSize + 0.24 * em, cellSize + 0.24 * em);
    }
    // Label every vertex if `minSpacing` allows, or else the first and last. Omit labels that overlap `queriedVertex`.
    const selectLabelledVertices = (first, count, queriedVertex, minSpacing) => {
      const candidates = cellSize >= minSpacing ? range(first, count) : [first, first + count - 1];
      return [
        ...candidates.filter((index) => !(Math.abs(index - queriedVertex) * cellSize < minSpacing)),
        ...(queriedVertex ? [queriedVertex] : []),
      ];
    };
    const getLabelColour = (vertex, queriedVertex) =>
      vertex === queriedVertex ? COLOURS.alert : emitted.has(vertex) ? COLOURS.output : COLOURS.muted;
    for (const row of selectLabelledVertices(top, rowCount, u, 0.9 * em))
      drawText(
        context,
        names.get(row),
        margin.left - 0.55 * em,
        getRowY(row) + cellSize / 2,
        getLabelColour(row, u),
        "right",
      );
    for (const column of selectLabelledVertices(left, columnCount, v, rotateLabels ? 0.9 * em : 1.1 * maxNameWidth)) {
      context.save();
      context.translate(
        Math.min(getColumnX(column) + cellSize / 2, rotateLabels ? width : width - maxNameWidth / 2),
        margin.top - (rotateLabels ? 0.55 : 0.9) * em,
      );
      context.rotate(rotateLabels ? -Math.PI / 2 : 0);
      drawText(context, names.get(column), 0, 0, getLabelColour(column, v), rotateLabels ? "left" : "center");
      context.restore();
    }
    this.describePoint = (pointerX, pointerY) => {
      const [row, column] = [
        top + Math.floor((pointerY - margin.top) / cellSize),
        left + Math.floor((pointerX - margin.left) / cellSize),
      ];
      if (row >= top + rowCount || column >= left + columnCount) return "";
      const endpoints = [...(row >= top ? [row] : []), ...(column >= left ? [column] : [])];
      return endpoints.map((vertex) => this.names.describe(vertex)).join(", ");
    };
  }

  // Returns a point in the unit square per vertex: a circular layout, then force-directed if the graph is sparse.
  computeLayout() {
    const { n, edges } = this.graph;
    const points = Array.from({ length: n }, (_, i) => [
      Math.sin((2 * Math.PI * i) / n),
      -Math.cos((2 * Math.PI * i) / n),
    ]);
    const springLength = 1.6 / Math.sqrt(n);
    for (let temperature = edges <= 3 * n && n > 12 ? 0.15 : 0; temperature > 0.002; temperature *= 0.985) {
      points.forEach((point, i) => {
        const force = point.map((coordinate) => -0.12 * coordinate);
        points.forEach((other, j) => {
          const displacement = [point[0] - other[0], point[1] - other[1]];
          const distance = Math.hypot(...displacement) || 1;
          const isAdjacent = this.hasEdge(i + 1, j + 1) || this.hasEdge(j + 1, i + 1);
          const repulsion =
            springLength ** 3 / distance ** 3 +
            (0.3 * springLength ** 2) / distance ** 2 -
            (isAdjacent ? distance / springLength / 2 : 0);
          for (const axis of [0, 1]) force[axis] += repulsion * displacement[axis];
        });
        const scale = Math.min(1, temperature / (Math.hypot(...force) || 1));
        for (const axis of [0, 1]) point[axis] += force[axis] * scale;
      });
    }
    const extents = [0, 1]
      .map((axis) => points.map((point) => point[axis]))
      .map((coordinates) => [Math.min(...coordinates), Math.max(...coordinates)]);
    return points.map((point) =>
      extents.map(([low, high], axis) => (high - low > 1e-6 ? (point[axis] - low) / (high - low) : 0.5)),
    );
  }

  drawGraph({ context, width, height, em, setFontSize }, { u, v }, emitted) {
    const { n, directed } = this.graph;
    this.points ??= this.computeLayout();
    const radius = Math.min(0.85 * em, Math.min(width, height) / (3.4 * Math.sqrt(n) + n / 6));
    const vertices = Array.from({ length: n }, (_, i) => i + 1);
    const names = this.names.abbreviate(vertices, Math.max(4, Math.min(16, Math.floor(width / radius / Math.sqrt(n)))));
    setFontSize(1.15 * radius);
    // A node widens to fit its label.
    const getHalfWidth = (vertex) => Math.max(radius, context.measureText(names.get(vertex)).width / 2 + 0.3 * radius);
    const insets = [Math.max(...vertices.map(getHalfWidth)) + 0.3 * em, radius + 0.3 * em];
    const getPosition = (vertex) =>
      [width, height].map((length, axis) => insets[axis] + this.points[vertex - 1][axis] * (length - 2 * insets[axis]));
    const drawEdge = (from, to, colour, lineWidth, dashes) => {
      const [[x0, y0], [x1, y1]] = [getPosition(from), getPosition(to)];
      drawPolyline(
        context,
        colour,
        lineWidth,
        [
          [x0, y0],
          [x1, y1],
        ],
        dashes,
      );
      const angle = Math.atan2(y0 - y1, x0 - x1);
      const getArrowPoint = (length, angleOffset) => [
        x1 + length * Math.cos(angle + angleOffset),
        y1 + length * Math.sin(angle + angleOffset),
      ];
      const tipDistance = Math.min(getHalfWidth(to), radius / Math.abs(Math.sin(angle)));
      const arrowAngle = (0.32 * radius) / (tipDistance + 0.6 * radius);
      if (directed)
        drawPolyline(context, colour, lineWidth, [
          getArrowPoint(tipDistance + 0.6 * radius, arrowAngle),
          getArrowPoint(tipDistance, 0),
          getArrowPoint(tipDistance + 0.6 * radius, -arrowAngle),
        ]);
    };
    for (let from = 1; from <= n; from++) {
      for (let to = directed ? 1 : from + 1; to <= n; to++)
        if (this.hasEdge(from, to)) drawEdge(from, to, "#9aa5b2", 0.08 * em);
    }
    if (u && v && u !== v) drawEdge(u, v, COLOURS.alert, 0.2 * em, this.hasEdge(u, v) ? [] : [0.25 * em, 0.3 * em]);
    for (const vertex of vertices) {
      const [x, y] = getPosition(vertex);
      const isQueried = vertex === u || vertex === v;
      context.strokeStyle = isQueried ? COLOURS.alert : emitted.has(vertex) ? COLOURS.output : COLOURS.muted;
      context.fillStyle = isQueried ? "#ffe58a" : emitted.has(vertex) ? "#d3f0dc" : "#fff";
      context.lineWidth = 0.12 * radius;
      context.beginPath();
      context.roundRect(x - getHalfWidth(vertex), y - radius, 2 * getHalfWidth(vertex), 2 * radius, radius);
      context.fill();
      context.stroke();
      drawText(context, names.get(vertex), x, y, COLOURS.text, "center");
    }
    const hitBoxes = vertices.map((vertex) => [vertex, ...getPosition(vertex), getHalfWidth(vertex)]);
    this.describePoint = (pointerX, pointerY) => {
      const [vertex] =
        hitBoxes.findLast(
          ([, x, y, halfWidth]) => Math.abs(pointerX - x) <= halfWidth && Math.abs(pointerY - y) <= radius,
        ) ?? [];
      return vertex ? this.names.describe(vertex) : "";
    };
  }
}
