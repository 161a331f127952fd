import { existsSync } from "node:fs";
import { join } from "node:path";
import { isRelative, parseGitAddress } from "../../git/address.ts";
import type { Submodule } from "../../git/externals.ts";
import type { Ref } from "../../git/refs.ts";
import { withoutTranscripts } from "../base-branch.ts";
import { type Source, type Sources, type Trust, Unavailable } from "./sources.ts";

/** How long a submodule's branches and tags, as they were last fetched, will do. */
const FRESH_MS = 3_600_000;
const MAX_REDIRECTS = 3;

/** A submodule whose commit is in its mirror. */
export interface Fetched extends Source {
  readonly refs: readonly Ref[];
}

/** The server answered, and does not have the commit. */
export class NoSuchCommit extends Unavailable {}

/** `local` is where a person's checkout would have the submodule, which then saves the network. */
export async function fetchSubmodule(
  sources: Sources,
  { url: address, commit }: Submodule,
  { parent, trust, local }: { parent: string | undefined; trust: Trust; local?: string | undefined },
): Promise<Fetched> {
  if (local && existsSync(join(local, ".git"))) {
    const mirror = await sources.own.mirror.related({ url: local });
    const url = address && parseGitAddress(address, isRelative(address) ? parent : undefined)?.href;
    const fetched = await withCommit({ url, mirror }, commit).catch(() => undefined);
    if (fetched) return fetched;
  }
  if (!address) throw new Unavailable("`.gitmodules` gives it no address.");

  let source = await sources.open(address, parent, trust);
  for (let redirects = 0; ; redirects++) {
    try {
      if (source !== sources.own) return await withCommit(source, commit);
      await source.mirror.ensure([commit]);
      return { ...source, refs: [] };
    } catch (error) {
      const moved = redirects < MAX_REDIRECTS && /returned error: 30\d/.test((error as Error).message);
      const next = moved && (await movedTo(sources, source, trust));
      if (!next) throw explain(error as Error, source, commit);
      source = await sources.open(next, undefined, trust);
    }
  }
}

async function withCommit(source: Source, commit: string): Promise<Fetched> {
  const { mirror } = source;
  let { refs, at } = await mirror.refs.last();
  try {
    if (Date.now() - at > FRESH_MS) {
      const listed = withoutTranscripts(await mirror.refs.list());
      await mirror.refs.fetch(listed);
      refs = listed;
    }
  } catch (error) {
    // While a server is down, a commit that was fetched before still serves.
    if (at === 0) throw error;
  }
  await mirror.ensure([commit]);
  return { ...source, refs };
}

/** A renamed repository leaves a redirect. Git follows none, so that the new address is judged like the first. */
async function movedTo(sources: Sources, { mirror }: Source, trust: Trust): Promise<string | undefined> {
  const url = new URL(`${mirror.remote.url}/info/refs?service=git-upload-pack`);
  const response = await sources.fetch(url, trust, {});
  await response.body?.cancel();
  const location = response.headers.get("location");
  return location ? new URL(location, url).href.replace(/\/info\/refs\b.*$/, "") : undefined;
}

/** Git's own words could give away the operator's proxy, or an address on their network. */
function explain(cause: Error, { hint }: Source, commit: string): Error {
  if (/not our ref|unadvertised object|no such remote ref/.test(cause.message)) {
    return new NoSuchCommit(`Its repository has no commit ${commit}.`, { cause });
  }
  if (/returned error: 40[134]|could not read Username|Authentication failed|not found/.test(cause.message)) {
    return new Unavailable(`Its repository is private, or does not exist. ${hint ?? ""}`.trim(), { cause });
  }
  return cause;
}
