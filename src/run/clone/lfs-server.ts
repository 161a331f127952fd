// A client of Git LFS's batch API, with its basic transfers.
import { Readable } from "node:stream";
import type { ReadableStream } from "node:stream/web";
import { z } from "zod";
import type { Pointer } from "../../git/lfs/pointer.ts";
import { asOutage, type Source, type Sources, TRUSTED, type Trust, Unavailable } from "./sources.ts";

const MEDIA_TYPE = "application/vnd.git-lfs+json";
/** GitHub refuses more in one request. */
export const LFS_BATCH = 100;
const MAX_ANSWER_BYTES = 5 * 2 ** 20;
const MAX_REDIRECTS = 3;

const action = z.object({ href: z.url(), header: z.record(z.string(), z.string()).nullish() });
const batchAnswer = z.object({
  objects: z.array(
    z.object({
      oid: z.string(),
      actions: z.object({ download: action.nullish(), upload: action.nullish(), verify: action.nullish() }).nullish(),
      error: z.object({ code: z.number().nullish() }).nullish(),
    }),
  ),
});
type Action = z.output<typeof action>;
export type Offer = z.output<typeof batchAnswer>["objects"][number];

export class LfsServer {
  readonly source: Source;
  readonly #sources: Sources;
  readonly #url: string;
  readonly #trust: Trust;

  /** `trust` is for the hosts that the server names. Those that GitHub names are no repository's choice. */
  constructor(sources: Sources, source: Source, url: string, trust: Trust) {
    this.source = source;
    this.#sources = sources;
    this.#url = url;
    this.#trust = sources.isGitHub(new URL(url)) ? TRUSTED : trust;
  }

  /** What the server offers for each pointer, by its hash. The only request that carries our token. */
  async batch(operation: "download" | "upload", pointers: readonly Pointer[]): Promise<Map<string, Offer>> {
    const url = new URL(`${this.#url}/objects/batch`);
    const token = this.#sources.isGitHub(url) ? await this.source.mirror.remote.token?.() : undefined;
    const login = token && { authorization: `Basic ${btoa(`x-access-token:${token}`)}` };
    const response = await this.#sources.fetch(url, this.#trust, {
      method: "POST",
      headers: { accept: MEDIA_TYPE, "content-type": MEDIA_TYPE, ...login },
      body: JSON.stringify({ operation, transfers: ["basic"], objects: pointers }),
    });
    const text = await textOf(response);
    if (!response.ok) {
      const hint = response.status < 500 && this.source.hint;
      throw new LfsRefusal(response.status, [this.#sources.isGitHub(url) && messageIn(text), hint]);
    }
    const answer = batchAnswer.safeParse(parseJson(text));
    if (!answer.success) throw new Unavailable("The LFS server's answer is not one of the batch API.");
    return new Map(answer.data.objects.map((offer) => [offer.oid, offer]));
  }

  async download({ href, header }: Action): Promise<AsyncIterable<Uint8Array>> {
    let url = new URL(href);
    for (let redirects = 0; ; redirects++) {
      const headers = url.origin === new URL(href).origin ? (header ?? {}) : {};
      const response = await this.#sources.fetch(url, this.#trust, { headers });
      if (response.ok) return bodyOf(response);
      await response.body?.cancel();
      const location = response.headers.get("location");
      if (!location || redirects === MAX_REDIRECTS) throw new LfsRefusal(response.status);
      url = new URL(location, url);
    }
  }

  async upload({ actions }: Offer, pointer: Pointer, content: Buffer): Promise<void> {
    const send = async (to: Action, method: string, type: string, body: RequestInit["body"]): Promise<void> => {
      const headers = new Headers(to.header ?? {});
      if (!headers.has("content-type")) headers.set("content-type", type);
      const request = { method, headers: [...headers], body };
      const response = await this.#sources.fetch(new URL(to.href), this.#trust, request);
      await response.body?.cancel();
      if (!response.ok) throw new LfsRefusal(response.status);
    };
    if (actions?.upload)
      await send(actions.upload, "PUT", "application/octet-stream", content as Uint8Array<ArrayBuffer>);
    if (actions?.verify) await send(actions.verify, "POST", MEDIA_TYPE, JSON.stringify(pointer));
  }
}

export class LfsRefusal extends Unavailable {
  readonly status: number;

  constructor(status: number, details: readonly (string | false | undefined)[] = []) {
    super([`The LFS server answered with status ${status}.`, ...details].filter(Boolean).join(" "));
    this.status = status;
  }
}

/** The server that holds a repository's content: the one that its `.lfsconfig` names, or else the one beside it. */
export async function lfsServerOf(
  sources: Sources,
  repository: Source,
  config: ReadonlyMap<string, string>,
  trust: Trust,
): Promise<LfsServer> {
  const beside = (url: string): string => `${url.replace(/(?:\.git)?$/, ".git")}/info/lfs`;
  const named = (config.get("lfs.url") ?? config.get("remote.origin.lfsurl"))?.replace(/\/+$/, "");
  if (!named) {
    if (!repository.url) throw new Unavailable("The checkout has no `origin` to fetch it from.");
    return new LfsServer(sources, repository, beside(repository.url), trust);
  }
  const address = named.replace(/\/info\/lfs$/, "");
  const source = await sources.open(address, repository.url, trust);
  const { url = "" } = source;
  const isRepository = address !== named || !named.startsWith("http") || sources.isGitHub(new URL(url));
  return new LfsServer(sources, source, isRepository ? beside(url) : url, trust);
}

async function* bodyOf({ body }: Response): AsyncIterable<Uint8Array> {
  try {
    if (body) yield* Readable.fromWeb(body as ReadableStream);
  } catch (error) {
    asOutage(error);
  }
}

async function textOf(response: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of bodyOf(response)) {
    size += chunk.length;
    if (size > MAX_ANSWER_BYTES) throw new Unavailable("The LFS server's answer is too large.");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** This is how GitHub says that a quota is used up, or that LFS is switched off. */
function messageIn(text: string): string | undefined {
  return z.object({ message: z.string() }).safeParse(parseJson(text)).data?.message.slice(0, 300);
}
