// Charts of space against steps, with the proved bound. A horizontal position is a `fraction` from 0 to 1.

class Chart {
  constructor(canvas, run, firstLabel, lastLabel) {
    Object.assign(this, prepareCanvas(canvas));
    const { context, em, width, height } = this;
    const bound = run.boundBits === null ? null : Number(run.boundBits);
    // A bound far above the peak would flatten the curve, so it gets a label but no line.
    const boundFits = bound !== null && bound <= 4 * run.peakBits;
    this.maxBits = Math.max(1, run.peakBits, boundFits ? bound : 0);
    this.left = context.measureText(formatCompact(this.maxBits)).width + 0.9 * em;
    [this.right, this.top, this.bottom] = [width - 0.8 * em, 1.4 * em, height - 1.4 * em];
    drawPolyline(context, COLOURS.axis, 1, [
      [this.left, this.top],
      [this.left, this.bottom],
      [this.right, this.bottom],
    ]);
    for (const bits of [0, this.maxBits])
      drawText(context, formatCompact(bits), this.left - 0.35 * em, this.toPixelY(bits), COLOURS.muted, "right");
    drawText(context, firstLabel, this.left, height - 0.65 * em, COLOURS.muted);
    drawText(context, lastLabel, this.right, height - 0.65 * em, COLOURS.muted, "right");
    const peakLabel = `${run.finished ? "peak" : "peak so far"} ${formatQuantity(run.peakBits, "bit")}`;
    drawText(context, peakLabel, this.left, 0.7 * em, COLOURS.accent);
    const boundLabel =
      bound === null
        ? "no bound is proved"
        : `proved bound ${formatCompact(run.boundBits)} bits${boundFits ? "" : ", above this chart"}`;
    drawText(context, boundLabel, this.right, 0.7 * em, bound === null ? COLOURS.muted : COLOURS.alert, "right");
    this.drawBound = () =>
      boundFits &&
      drawPolyline(
        context,
        COLOURS.alert,
        0.12 * em,
        [
          [this.left, this.toPixelY(bound)],
          [this.right, this.toPixelY(bound)],
        ],
        [0.5 * em, 0.3 * em],
      );
  }

  toPixelX(fraction) {
    return this.left + fraction * (this.right - this.left);
  }

  toPixelY(bits) {
    return this.bottom - (bits / this.maxBits) * (this.bottom - this.top);
  }

  getPointerFraction(event) {
    return Math.max(0, Math.min(1, (event.offsetX - this.left) / (this.right - this.left)));
  }

  // Plots `space` from position `first` to `last`. If a pixel covers several steps, a darker band spans their range.
  drawCurve(space, first, last) {
    const { context } = this;
    const pixelRatio = devicePixelRatio;
    const stepCount = Math.max(1, last - first);
    const columnCount = Math.min(stepCount, Math.ceil((this.right - this.left) * pixelRatio));
    const snapToPixel = (boundary) => Math.round(this.toPixelX(boundary / columnCount) * pixelRatio) / pixelRatio;
    for (let column = 0; column < columnCount; column++) {
      let [minBits, maxBits] = [Infinity, 0];
      const [from, to] = [column, column + 1].map(
        (boundary) => first + Math.floor((boundary * stepCount) / columnCount),
      );
      for (let position = from; position < to; position++) {
        minBits = Math.min(minBits, space[position]);
        maxBits = Math.max(maxBits, space[position]);
      }
      const [x0, x1] = [snapToPixel(column), snapToPixel(column + 1)];
      context.fillStyle = "#d5e4fb";
      context.fillRect(x0, this.toPixelY(minBits), x1 - x0, this.bottom - this.toPixelY(minBits));
      context.fillStyle = "#4a86dd";
      context.fillRect(
        x0,
        this.toPixelY(maxBits),
        x1 - x0,
        this.toPixelY(minBits) - this.toPixelY(maxBits) + 0.12 * this.em,
      );
    }
    this.drawBound();
  }

  drawDot(fraction, bits, colour, radius) {
    drawCircle(this.context, this.toPixelX(fraction), this.toPixelY(bits), radius * this.em, colour);
  }

  drawCursor(fraction, bits, colour) {
    drawPolyline(this.context, colour, 0.14 * this.em, [
      [this.toPixelX(fraction), this.top],
      [this.toPixelX(fraction), this.bottom],
    ]);
    this.drawDot(fraction, bits, colour, 0.3);
  }
}

// The stepper's chart of one window. When zoomed in, it recentres whenever the cursor leaves the visible range.
class WindowChart {
  constructor(run, length, onSeek) {
    this.run = run;
    this.canvas = getById("chart");
    // Many steps per pixel are unreadable, so a long window opens zoomed in.
    this.visibleSteps = length > 4000 ? 400 : Infinity;
    this.first = 0;
    this.canvas.onpointerdown = this.canvas.onpointermove = (event) => {
      if (event.buttons !== 1) return;
      if (event.type === "pointerdown") this.canvas.setPointerCapture(event.pointerId);
      onSeek(Math.round(this.first + this.chart.getPointerFraction(event) * (this.last - this.first)));
    };
  }

  zoom(replay, factor) {
    const visibleSteps = Math.max(16, Math.round(Math.min(this.visibleSteps, replay.length) * factor));
    this.visibleSteps = visibleSteps >= replay.length ? Infinity : visibleSteps;
    this.first = Infinity;
  }

  render(replay, trapped) {
    const { position, length, start } = replay;
    const visibleSteps = Math.min(this.visibleSteps, length);
    if (position < this.first || position > this.first + visibleSteps)
      this.first = position - Math.floor(visibleSteps / 2);
    this.first = Math.max(0, Math.min(this.first, length - visibleSteps));
    this.last = this.first + visibleSteps;
    const formatStep = (offset) => formatGrouped(start + BigInt(offset));
    const lastLabel = start < 10n ** 15n ? formatStep(this.last) : `+${formatGrouped(visibleSteps)}`;
    this.chart = new Chart(this.canvas, this.run, `step ${formatCompact(start + BigInt(this.first), 24)}`, lastLabel);
    this.chart.drawCurve(replay.space, this.first, this.last);
    this.chart.drawCursor(
      visibleSteps ? (position - this.first) / visibleSteps : 0,
      replay.space[position],
      trapped ? COLOURS.trap : COLOURS.cursor,
    );
  }
}
