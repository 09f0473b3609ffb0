// Parses step numbers such as 1,000,000 or 10**18 or 3e9 + 5.

const MAX_STEP_BITS = 1 << 20;

function computePower(base, exponent) {
  if (BigInt(base.toString(2).length) * exponent > MAX_STEP_BITS) throw new RangeError("too large");
  return base ** exponent;
}

function parseInteger(text) {
  const [, integerDigits, fractionDigits = "", exponent = "0"] = text.match(/^(\d+)(?:\.(\d+))?(?:e(\d+))?$/i);
  return BigInt(integerDigits + fractionDigits) * computePower(10n, BigInt(exponent) - BigInt(fractionDigits.length));
}

// Evaluates `text` as a sum of products of powers. Returns undefined if it is malformed, too large or negative.
function parseStep(text) {
  const parseFactor = (factor) =>
    factor
      .split("^")
      .map(parseInteger)
      .reduceRight((exponent, base) => computePower(base, exponent));
  const parseProduct = (term) =>
    term
      .split("*")
      .map(parseFactor)
      .reduce((a, b) => a * b);
  const parseTerm = (term) => (term.startsWith("-") ? -1n : 1n) * parseProduct(term.replace(/^[+-]/, ""));
  try {
    const step = text
      .replace(/[\s,_]/g, "")
      .replaceAll("**", "^")
      .split(/(?=[+-])/)
      .map(parseTerm)
      .reduce((a, b) => a + b);
    return step < 0n ? undefined : step;
  } catch {
    return undefined;
  }
}
