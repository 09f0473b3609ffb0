// The overview of the whole run: its space chart, its call tree, and the notes on omitted data.

const MAX_EMISSION_MARKERS = 500;

class Overview {
  // `visitStep(step)` seeks to `step`, and returns false if that step is unavailable.
  constructor(trace, replays, emissions, visitStep) {
    Object.assign(this, { trace, replays, emissions });
    this.canvas = getById("whole-chart");
    const { run, samples, whole: isComplete, leftOut } = trace;
    const legend = isComplete
      ? "every step"
      : `${formatQuantity(samples.length, "exact sample")}; orange: recorded steps`;
    getById("whole-note").textContent = emissions.steps.size ? `${legend}; green: emissions` : legend;
    getById("sample").textContent = "";
    getById("report").textContent = run.report;
    setChildren(
      getById("left-out"),
      (leftOut.length ? leftOut : ["Nothing: every step of the run is here."]).map((note) =>
        createElement("li", "", note),
      ),
    );
    this.drawCalls();
    this.canvas.onpointermove = (event) => {
      const { step, bits, description } = this.findNearestPoint(event);
      getById("sample").textContent =
        `step ${formatCompact(step, 24)}: ${formatQuantity(bits, "bit")}${description ? `, ${description}` : ""}`;
    };
    this.canvas.onclick = (event) => {
      const { step } = this.findNearestPoint(event);
      if (!visitStep(step)) getById("sample").textContent = `Not on this page. Record it with --from-step ${step}`;
    };
  }

  getSpaceAt(step) {
    const replay = this.replays.find((candidate) => candidate.contains(step));
    return replay?.space[Number(step - replay.start)];
  }

  // Returns the chart's markers in drawing order, most important last. `onAxis` puts a marker on the x-axis.
  getMarkers() {
    const { run, samples } = this.trace;
    const sampleMarkers = samples.map(({ step, bits, frames, function: name }) => {
      const colour = this.getSpaceAt(BigInt(step)) === undefined ? "#9aa5b2" : "#4a86dd";
      return {
        step: BigInt(step),
        bits,
        description: `${formatQuantity(frames, "frame")}, in ${name}`,
        colour,
        radius: 0.17,
      };
    });
    const emissionMarkers = [...this.emissions.steps].slice(0, MAX_EMISSION_MARKERS).map(([number, step]) => {
      return {
        step,
        bits: this.getSpaceAt(step),
        description: `emission ${formatGrouped(number)}`,
        colour: COLOURS.output,
        radius: 0.24,
        onAxis: true,
      };
    });
    const peak = {
      step: BigInt(run.peakStep),
      bits: run.peakBits,
      description: "the peak",
      colour: COLOURS.accent,
      radius: 0.35,
    };
    const trap = {
      step: BigInt(run.steps),
      bits: this.getSpaceAt(BigInt(run.steps)),
      description: "the trap",
      colour: COLOURS.trap,
      radius: 0.4,
    };
    return [...sampleMarkers, ...emissionMarkers, peak, ...(run.trap && trap.bits !== undefined ? [trap] : [])];
  }

  // Returns the marker under the pointer, or else a recorded step near its x coordinate, or else the nearest marker.
  findNearestPoint(event) {
    const { chart } = this;
    const getDistance = ({ x, y }) => Math.hypot(x - event.offsetX, y - event.offsetY);
    const dot = this.dots.reduce((a, b) => (getDistance(b) <= getDistance(a) ? b : a));
    if (getDistance(dot) <= (dot.radius + 0.15) * chart.em) return dot;
    const pointerStep =
      (BigInt(this.trace.run.steps) * BigInt(Math.round(chart.getPointerFraction(event) * 1e6))) / 1000000n;
    for (const { start, end } of this.listedReplays) {
      const step = pointerStep < start ? start : pointerStep > end ? end : pointerStep;
      if (Math.abs(this.stepToPixelX(step) - event.offsetX) <= 0.4 * chart.em)
        return { step, bits: this.getSpaceAt(step) };
    }
    return dot;
  }

  get listedReplays() {
    return this.replays.slice(0, this.trace.windowNames.length);
  }

  stepToPixelX(step) {
    return this.chart.toPixelX(computeFraction(step, BigInt(this.trace.run.steps)));
  }

  render() {
    const { run, whole: isComplete } = this.trace;
    const chart = (this.chart = new Chart(this.canvas, run, "step 0", formatCompact(run.steps, 24)));
    const { context, em, bottom } = chart;
    if (isComplete) {
      chart.drawCurve(this.replays[0].space, 0, this.replays[0].length);
    } else {
      context.fillStyle = COLOURS.cursor;
      for (const { start, end } of this.listedReplays)
        context.fillRect(
          this.stepToPixelX(start) - 0.15 * em,
          bottom - 1.1 * em,
          this.stepToPixelX(end) - this.stepToPixelX(start) + 0.3 * em,
          0.6 * em,
        );
      chart.drawBound();
    }
    this.dots = this.getMarkers().map((marker) => ({
      ...marker,
      x: this.stepToPixelX(marker.step),
      y: marker.onAxis ? bottom : chart.toPixelY(marker.bits),
    }));
    for (const { x, y, radius, colour } of this.dots) drawCircle(context, x, y, radius * em, colour);
  }

  drawCalls() {
    const { rows, whole: isComplete } = this.trace.calls;
    const { start, end } = this.replays[0];
    getById("calls-note").textContent = isComplete
      ? "exact, for the whole run"
      : `exact, but only for steps ${formatGrouped(start)} to ${formatGrouped(end)}`;
    const totalSteps = rows.reduce((sum, row) => sum + BigInt(row.steps ?? 0), 0n);
    const heading = [
      "function",
      "calls from its parent",
      "its own steps, in all its calls",
      "share of steps",
      "bits a frame",
    ];
    const body = rows.map((row) => {
      const name = createElement("td", "", row.function, createSpan("aside", row.repeat ? ` ${row.repeat}` : ""));
      name.style.paddingLeft = `${0.7 + 1.2 * Math.min(row.depth, 24)}rem`;
      const percent = 100 * computeFraction(row.steps ?? 0, totalSteps);
      const rowSteps = BigInt(row.steps ?? 0);
      const percentText =
        rowSteps && percent < 0.1 ? "< 0.1" : rowSteps < totalSteps && percent > 99.9 ? "> 99.9" : percent.toFixed(1);
      const shareCell = createElement("td", "share", row.steps === null ? "" : `${percentText}%`);
      shareCell.style.setProperty("--share", `${percent}%`);
      const createCountCell = (value) => {
        const cell = createElement("td", "", value === null ? "" : formatCompact(value, 27));
        cell.title = value ?? "";
        return cell;
      };
      return createElement(
        "tr",
        "",
        name,
        createCountCell(row.calls),
        createCountCell(row.steps),
        shareCell,
        createCountCell(row.bits),
      );
    });
    setChildren(getById("calls"), [
      createElement("tr", "", ...heading.map((text) => createElement("th", "", text))),
      ...body,
    ]);
  }
}
