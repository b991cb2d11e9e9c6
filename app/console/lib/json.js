// Writes JSON that keeps what was typed. To scikit-learn `1.0` is a share and `1` a count; to JavaScript they are one.

class Typed {
  constructor(source) {
    this.source = source;
  }
}

export function stringify(value) {
  if (value instanceof Typed) return value.source;
  if (Array.isArray(value)) return `[${value.map(stringify).join(", ")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const given = Object.entries(value).filter(([, member]) => member !== undefined);
  return `{${given.map(([name, member]) => `${JSON.stringify(name)}: ${stringify(member)}`).join(", ")}}`;
}

const LOOKALIKES = { "。": ".", "、": ",", "−": "-", "【": "[", "】": "]" };

/** What a Chinese keyboard types, with plain digits and punctuation. Text in quotes stays as it is. */
export const halfWidth = (text) =>
  text.replace(/"(?:\\.|[^"\\])*"|[“”]([^“”]*)[“”]|[^]/g, (part, quoted) => {
    if (quoted !== undefined) return JSON.stringify(quoted);
    return LOOKALIKES[part] ?? (/^[\u3000！-～]$/.test(part) ? part.normalize("NFKC") : part);
  });

/** Typed text as the JSON that it spells, or else as a string, which the service then judges. */
export function fromText(text) {
  const plain = halfWidth(text);
  try {
    JSON.parse(plain);
    return new Typed(plain);
  } catch {
    return Number.isFinite(Number(plain)) ? Number(plain) : text;
  }
}

/** Parses a reply. A schema's `default` of 1.0 stays 1.0, in browsers that tell how a number was written. */
export function parse(text) {
  return JSON.parse(text, (name, value, context) =>
    name === "default" && context?.source === "1.0" ? new Typed(context.source) : value,
  );
}
