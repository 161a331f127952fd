import type { Entry } from "../session/events.ts";

export interface Redactor {
  text(value: string): string;
  /** The pieces of `value` that `text` would mask. */
  find(value: string): string[];
  /** How much of a text that is still growing can be masked and shown, whatever comes next. */
  settled(value: string): number;
  /** Copies of the entries, with every string in them redacted, and without what is kept for the model alone. */
  entries(entries: readonly Entry[]): Entry[];
}

const MASK = "[redacted]";

/** Masking a shorter value would blank out ordinary words, and give the value away by where it did. */
const MIN_SECRET_LENGTH = 6;

/** A longer value is sought in pieces, which bounds the work done at each place in the text. */
const PIECE_LENGTH = 200;

/** Fields that hold the journal's own words. They must survive a password that happens to be one of them. */
const STRUCTURAL_KEYS: ReadonlySet<string> = new Set(["type", "kind", "status", "intent", "finish"]);

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour codes begin with one
const UNSHOWN = /\x1b\[[0-9;?]*[A-Za-z]|[^\P{Cc}\n\t]|\p{Bidi_Control}/gu;

// biome-ignore lint/suspicious/noControlCharactersInRegex: as above
const OPEN_COLOUR = /\x1b\[?[0-9;?]*$/;

/** A line break, as it is or as JSON spells it. */
const WRAPS = /\r?\n|\\n/g;
const WRAP = `(?:${WRAPS.source})?`;

// Each of these begins with a fixed prefix and either consumes what it scans or gives up within a bounded distance.
const SHAPES: readonly RegExp[] = [
  /ghs_[\w.-]{19,}[\w-]/g,
  /gh[pour]_[A-Za-z0-9]{20,}|github_pat_\w{20,}/g,
  // Not the end of a word such as "task-", unless that letter closes an escape or a colour code.
  /(?<=^|[^A-Za-z]|\\[nrt]|\dm)sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{32,})/g,
  /(?:AKIA|ASIA)[A-Z0-9]{16}|ABSK[A-Za-z0-9+/=]{40,}|bedrock-api-key-[A-Za-z0-9+/=]{20,}/g,
  /AIza[\w-]{35}|xox[abeprs]-[\w-]{20,}|glpat-[\w-]{20,}|(?:npm|hf|gsk)_[A-Za-z0-9]{34,}|[sr]k_live_\w{20,}/g,
  // Our own signed links. A failed write to GitHub would otherwise bring one into the log, with the comment's body.
  /\?link=\d{10}\.[\w-]{43}/g,
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?:(?!-----BEGIN)[\s\S]){0,16000}?-----END [A-Z ]{0,40}-----/g,
  // A key whose end was cut off. Its lines may carry line numbers or a diff's signs.
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:(?:\\[nr]|[^A-Za-z]){1,16}?[A-Za-z0-9+/=]{16,}){1,200}/g,
];

/** What a manual writes in the place of a key's random part. The short words count only when they stand alone. */
const FILLER =
  /x{8,}|0{8,}|example|placeholder|changeme|redacted|your(?:api)?(?:token|key)|(?<![a-z\d])(?:your|here)(?![a-z\d])/gi;

/** The random part of an AWS key's id, which is the shortest, has sixteen characters. */
const RANDOM_PART = /[A-Za-z0-9+/]{16}/;

/** Whether filler has taken the place of the random part. A real key with such a word beside it is still a key. */
function isPlaceholder(found: string): boolean {
  const [head = "", ...rest] = found.split(FILLER);
  if (rest.length === 0) return false;
  // A key's own last characters can pass for the start of the filler.
  const key = found.slice(0, head.length + 3);
  if (/[A-Z]/.test(head) && SHAPES.some((shape) => key.search(shape) >= 0)) return false;
  return [head, ...rest].every((part) => !RANDOM_PART.test(part));
}

/** Masks the given values, in their usual encodings, and whatever has the shape of a well-known credential. */
export function createRedactor(secrets: readonly string[]): Redactor {
  const known = secrets.map((secret) => secret.trim()).filter((secret) => secret.length >= MIN_SECRET_LENGTH);
  const literals = [...new Set(known.flatMap(literalsOf).flatMap(pieces))];
  const encoded = known.flatMap((secret) => [0, 1, 2].flatMap((offset) => base64Pieces(Buffer.from(secret), offset)));

  // Compiling the patterns of one private key takes seconds, so each waits until its characters have been seen.
  function matches(value: string): RegExpExecArray[] {
    const joined = encoded.length > 0 ? oneAlphabet(value.replace(WRAPS, "")) : "";
    const all = (patterns: readonly RegExp[]): RegExpExecArray[] =>
      patterns.flatMap((pattern) => [...value.matchAll(pattern)]);
    return [
      ...all(SHAPES.filter((shape) => value.search(shape) >= 0)).filter(([found]) => !isPlaceholder(found)),
      ...all(literals.filter((literal) => value.includes(literal)).map(literalPattern)),
      ...all(encoded.filter(({ sign }) => joined.includes(sign)).map(({ pattern }) => pattern)),
    ];
  }

  // Whatever shows a text drops its colour codes, which would join a secret that they split, as `grep --color` does.
  function text(value: string): string {
    const masked = mask(value);
    const shown = masked.replace(UNSHOWN, "");
    return shown !== masked && matches(shown).length > 0 ? mask(shown) : masked;
  }

  // Everything is found before anything is replaced, so that masking one secret cannot hide another that overlaps it.
  function mask(value: string): string {
    let result = "";
    let end = -1;
    for (const match of matches(value).sort((a, b) => a.index - b.index)) {
      if (match.index > end) result += value.slice(Math.max(end, 0), match.index) + MASK;
      end = Math.max(end, match.index + match[0].length);
    }
    return result + value.slice(Math.max(end, 0));
  }

  let spellings: string[] | undefined;
  function settled(value: string): number {
    spellings ??= [...new Set(known.flatMap(spellingsOf).map(folded))];
    const spans = matches(value).map(({ index, 0: found }) => ({ from: index, to: index + found.length }));
    spans.push({ from: openKeyAt(value), to: Number.POSITIVE_INFINITY });
    let end = wordStart(value, begunAt(value, spellings));
    for (const { from, to } of spans.sort((a, b) => b.to - a.to))
      if (from < end && to > end) end = wordStart(value, from);
    // A secret that colour codes split has no span here, but a cut through it would leave less to find.
    const count = (part: string): number => matches(part.replace(UNSHOWN, "")).length;
    return value.includes("\x1b") && count(value.slice(0, end)) + count(value.slice(end)) < count(value) ? 0 : end;
  }

  function redactField(key: string, value: unknown): unknown {
    if (value && typeof value === "object" && !Array.isArray(value)) {
      // A key can be outside text too, such as a path. The journal's own are single words.
      const masked = (name: string): string => (/^[a-z]{1,16}$/i.test(name) ? name : text(name));
      return Object.fromEntries(Object.entries(value).map(([name, field]) => [masked(name), field]));
    }
    if (typeof value !== "string") return value;
    return STRUCTURAL_KEYS.has(key) && /^[a-z.-]{1,16}$/.test(value) ? value : text(value);
  }

  return {
    text,
    settled,
    find: (value) => matches(value).map(([found]) => found),
    entries: (entries) => entries.map((entry) => JSON.parse(JSON.stringify(forReaders(entry), redactField))),
  };
}

/** A step's prompt holds private instructions. What a provider signed or encrypted cannot be redacted. */
function forReaders(entry: Entry): Entry {
  if (entry.type !== "step") return entry;
  return { ...entry, prompt: undefined, parts: entry.parts.map(({ provider: _, ...part }) => part) };
}

/** Where the run of visible ASCII and colour codes that reaches `end` begins. Any such run may grow into a credential's shape. */
function wordStart(value: string, end: number): number {
  let start = end;
  while (start > 0 && (/[!-~]/.test(value.charAt(start - 1)) || value[start - 1] === "\x1b")) start -= 1;
  return start;
}

/** Where a private key begins that has not ended, or else the text's length. */
function openKeyAt(value: string): number {
  const begin = value.lastIndexOf("-----BEGIN");
  return begin < 0 || /-----END [A-Z ]{0,40}-----/.test(value.slice(begin)) ? value.length : begin;
}

/** From where the rest of the text is the beginning of one of the spellings, or else its length. */
function begunAt(value: string, spellings: readonly string[]): number {
  for (let start = Math.max(0, value.length - 2 * PIECE_LENGTH); start < value.length; start++) {
    const rest = folded(value.slice(start));
    if (rest && spellings.some((spelling) => spelling.startsWith(rest))) return start;
  }
  return value.length;
}

/** Without line breaks or colour codes, whole or begun, and in one alphabet of base64. */
function folded(text: string): string {
  return oneAlphabet(text.replace(OPEN_COLOUR, "").replace(UNSHOWN, "").replaceAll("\n", ""));
}

function oneAlphabet(base64: string): string {
  return base64.replaceAll("+", "-").replaceAll("/", "_");
}

function spellingsOf(secret: string): string[] {
  return [...literalsOf(secret), ...[0, 1, 2].map((offset) => base64Of(Buffer.from(secret), offset))].flatMap(pieces);
}

function literalsOf(secret: string): string[] {
  const uri = encodeURIComponent(Buffer.from(secret).toString());
  const form = new URLSearchParams({ "": secret }).toString().slice(1);
  const lowerCaseUri = uri.replace(/%../g, (byte) => byte.toLowerCase());
  // The lines of a private key also turn up one at a time, in a search's results or with numbers before them.
  const lines = secret.split(/\r?\n|\\n/).filter((line) => line.length >= 16 && !line.startsWith("-----"));
  return [secret, JSON.stringify(secret).slice(1, -1), uri, lowerCaseUri, form, ...lines];
}

function literalPattern(literal: string): RegExp {
  return new RegExp(literal.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "g");
}

/**
 * Inside longer base64, such as a Basic header, a value has three spellings, depending on where it starts.
 * The characters at its edges depend on its neighbours too, so any are accepted there.
 */
function base64Pieces(bytes: Buffer, offset: number): { sign: string; pattern: RegExp }[] {
  const own = base64Of(bytes, offset);
  const tail = (offset + bytes.length) % 3 === 0 ? "" : String.raw`(?:${WRAP}[\w+/-]={1,2}|[\w+/-])?`;
  return pieces(own).map((piece, index, all) => {
    const source = [...piece].join(WRAP).replaceAll("-", "[-+]").replaceAll("_", "[_/]");
    // A first "n" could be taken for the end of a line break.
    return { sign: piece.slice(1), pattern: new RegExp(source + (index === all.length - 1 ? tail : WRAP), "g") };
  });
}

function base64Of(bytes: Buffer, offset: number): string {
  const encoded = Buffer.concat([Buffer.alloc(offset), bytes]).toString("base64url");
  return encoded.slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3));
}

/** The last piece overlaps the one before it, so that none is short enough to match by chance. */
function pieces(value: string): string[] {
  return Array.from({ length: Math.ceil(value.length / PIECE_LENGTH) }, (_, index) =>
    value.slice(0, (index + 1) * PIECE_LENGTH).slice(-PIECE_LENGTH),
  );
}
