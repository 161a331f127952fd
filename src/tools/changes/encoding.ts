import { isUtf8 } from "node:buffer";

/** How a file's text is held in its bytes. A byte order mark is the text's first character. */
export interface Encoding {
  readonly name: string;
  decode(bytes: Buffer): string;
  encode(text: string): Buffer;
  /** What a new file must begin with. */
  readonly bom?: string;
}

export const UTF8: Encoding = {
  name: "UTF-8",
  decode: (bytes) => bytes.toString(),
  encode: (text) => Buffer.from(text),
};

/** Carries the bytes of a file in an unknown encoding, one to a character, whatever they stand for. */
export const BYTES: Encoding = {
  name: "Latin-1",
  decode: (bytes) => bytes.toString("latin1"),
  encode: (text) => Buffer.from(text, "latin1"),
};

/** `named` is what the file's byte order mark or its attributes say. A binary file has no encoding. */
export async function encodingOf(bytes: Buffer, named: string | undefined): Promise<Encoding | undefined> {
  const declared = named ? await lookUp(named) : undefined;
  if (declared?.encode(declared.decode(bytes)).equals(bytes)) return declared;
  if (isUtf8(bytes)) return UTF8;
  return bytes.includes(0) ? undefined : BYTES;
}

async function lookUp(named: string): Promise<Encoding | undefined> {
  // The library takes this name for Windows-1252, as browsers do, and git does not.
  if (/^(?:ISO-?8859-1|latin-?1)$/i.test(named)) return { ...BYTES, name: named };
  const { default: iconv } = await import("iconv-lite");
  // For these git wants a byte order mark, and for the others it refuses one.
  const marked = /^(UTF-?(?:16|32))(?:([LB]E)-BOM)?$/i.exec(named);
  const name = marked ? `${marked[1]}${marked[2] ?? "LE"}` : named;
  if (!iconv.encodingExists(name)) return undefined;
  return {
    name,
    decode: (bytes) => iconv.decode(bytes, name, { stripBOM: false }),
    encode: (text) => Buffer.from(iconv.encode(text, name)),
    bom: marked ? "\uFEFF" : undefined,
  };
}
