// DOM, number formatting and canvas helpers. Strings are inserted as text nodes, never parsed as HTML.

const getById = (id) => document.getElementById(id);

function createElement(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

const createSpan = (className, ...children) => createElement("span", className, ...children);

// Replaces the children of `parent`. Unlike replaceChildren(...children), it is not subject to the argument limit.
function setChildren(parent, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
}

// Adds `className` to `elements`, and removes it from all other descendants of `container`.
function setExclusiveClass(container, className, elements) {
  for (const previous of container.querySelectorAll(`.${className}`)) previous.classList.remove(className);
  for (const node of elements) node?.classList.add(className);
}

// Scrolls `pane`, but none of its ancestors, if `child` is out of view or near an edge.
function scrollToChild(pane, child) {
  if (!child) return;
  const top = child.offsetTop - pane.scrollTop;
  if (top < pane.clientHeight * 0.05 || top + child.offsetHeight > pane.clientHeight * 0.92) {
    pane.scrollTop = child.offsetTop - pane.clientHeight / 3;
  }
}

const NUMBER_FORMAT = new Intl.NumberFormat("en-US");
const formatGrouped = (count) => NUMBER_FORMAT.format(BigInt(count));
const formatQuantity = (count, noun, plural = `${noun}s`) =>
  `${formatGrouped(count)} ${BigInt(count) === 1n ? noun : plural}`;

// Formats `count` exactly if it has at most `maxDigits` digits, or else truncated to three significant figures.
function formatCompact(count, maxDigits = 9) {
  const digits = String(count);
  return digits.length <= maxDigits ? formatGrouped(count) : `${digits[0]}.${digits.slice(1, 3)}e${digits.length - 1}`;
}

const computeFraction = (numerator, denominator) =>
  denominator ? Number((BigInt(numerator) * 1000000n) / BigInt(denominator)) / 1e6 : 0;

// Clears `canvas` and scales it to the device pixel ratio. In the result, `em` is its CSS font size in pixels.
function prepareCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const context = canvas.getContext("2d");
  const pixelSize = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== pixelSize[0] || canvas.height !== pixelSize[1]) [canvas.width, canvas.height] = pixelSize;
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width + 1, height + 1);
  const style = getComputedStyle(canvas);
  const em = parseFloat(style.fontSize);
  const setFontSize = (size) => (context.font = `${size}px ${style.fontFamily}`);
  setFontSize(0.88 * em);
  context.textBaseline = "middle";
  return { context, width, height, em, setFontSize };
}

function drawText(context, text, x, y, colour, align = "left") {
  context.fillStyle = colour;
  context.textAlign = align;
  context.fillText(text, x, y);
}

function drawPolyline(context, colour, lineWidth, points, dashes = []) {
  context.strokeStyle = colour;
  context.lineWidth = lineWidth;
  context.setLineDash(dashes);
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  context.stroke();
  context.setLineDash([]);
}

function drawCircle(context, x, y, radius, colour) {
  context.fillStyle = colour;
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
}

const COLOURS = {
  text: "#16202c",
  muted: "#55616f",
  axis: "#cfd5dc",
  accent: "#1558c0",
  alert: "#c22a22",
  cursor: "#f08c00",
  output: "#1a8a43",
  trap: "#8a1fa8",
};

// JSON values in sessionStorage, which survives a reload. Access throws in a notebook's iframe, or over the quota.
const tabStorage = {
  get(key) {
    try {
      return JSON.parse(sessionStorage.getItem(`${location.pathname} ${key}`));
    } catch {
      return null;
    }
  },
  set(key, value = null) {
    try {
      // Remove the old value first, so that it is not read back if the new one exceeds the quota.
      sessionStorage.removeItem(`${location.pathname} ${key}`);
      sessionStorage.setItem(`${location.pathname} ${key}`, JSON.stringify(value));
    } catch {
      // Storage is optional.
    }
  },
};
