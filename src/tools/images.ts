import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import { imageDimensionsFromData } from "image-dimensions";
import type { Attachment } from "../session/messages.ts";
import { ToolError } from "./tool.ts";

/** 5 MiB once it is base64, which is the most that every provider takes. */
export const MAX_ATTACHED_BYTES = 3.75 * 2 ** 20;
const MAX_SIDE = 2000;
/** Decoding takes several bytes a pixel, however small the file. */
const MAX_MEGAPIXELS = 25;

const SIGNATURES = [
  ["image/png", /^\x89PNG/],
  ["image/jpeg", /^\xFF\xD8\xFF/],
  ["image/gif", /^GIF8[79]a/],
  ["image/webp", /^RIFF.{4}WEBP/s],
  ["application/pdf", /^%PDF-/],
] as const;

/** A thread of its own keeps other runs moving, and its end is the only way to give WebAssembly memory back. */
const SHRINK = `
const { parentPort, workerData: { library, bytes, width, height, maxBytes, photo } } = require("node:worker_threads");
const { PhotonImage, SamplingFilter, resize } = require(library);
const image = resize(PhotonImage.new_from_byteslice(bytes), width, height, SamplingFilter.Triangle);
let result = photo ? undefined : ["image/png", image.get_bytes()];
for (const quality of [85, 50, 20]) {
  if (!result || result[1].length > maxBytes) result = ["image/jpeg", image.get_bytes_jpeg(quality)];
}
parentPort.postMessage(result);
`;

export interface Media {
  readonly mediaType: string;
  readonly bytes: Buffer;
  /** What was done to it, for the model. */
  readonly note?: string;
}

/** What the bytes are, whatever their name or their server claims, if it is something that a model can be shown. */
export function mediaTypeOf(bytes: Buffer): string | undefined {
  const start = bytes.toString("latin1", 0, 12);
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
}

export function attachmentOf(name: string, { mediaType, bytes }: Media): Attachment {
  return { name, mediaType, base64: bytes.toString("base64") };
}

/** An image beyond a provider's limits would be refused at each later step of the session. A PDF stays as it is. */
export async function fitMedia(path: string, media: Media, signal: AbortSignal): Promise<Media> {
  const { mediaType, bytes } = media;
  if (!mediaType.startsWith("image/")) return media;
  const damaged = `${path} is damaged, or a kind of image that cannot be read. Convert it with bash, and read that.`;
  const size = imageDimensionsFromData(new Uint8Array(bytes));
  if (!size?.width || !size.height) throw new ToolError(damaged);
  const scale = Math.min(1, MAX_SIDE / Math.max(size.width, size.height));
  if (scale === 1 && bytes.length <= MAX_ATTACHED_BYTES) return media;
  if (size.width * size.height > MAX_MEGAPIXELS * 1e6) {
    throw new ToolError(`${path} has more than ${MAX_MEGAPIXELS} megapixels. Make a smaller copy with bash.`);
  }

  const [width, height] = [size.width, size.height].map((side) => Math.max(1, Math.round(side * scale)));
  const library = createRequire(import.meta.url).resolve("@silvia-odwyer/photon-node");
  const workerData = { library, bytes, width, height, maxBytes: MAX_ATTACHED_BYTES, photo: mediaType === "image/jpeg" };
  const worker = new Worker(SHRINK, { eval: true, workerData, env: {}, execArgv: [], stderr: true });
  try {
    const [[type, shrunk]] = (await once(worker, "message", { signal })) as [[string, Uint8Array]];
    const note = `reduced from ${size.width} × ${size.height} to ${width} × ${height}`;
    return { mediaType: type, bytes: Buffer.from(shrunk), note };
  } catch (cause) {
    signal.throwIfAborted();
    throw new ToolError(damaged, { cause });
  } finally {
    await worker.terminate();
  }
}
