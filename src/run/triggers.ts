import { EMPTY_LAYER, joinLayers } from "../config/layer.ts";
import { ConfigError, type Layer, parseOwner, REPOSITORY_FILES, repositoryLayer } from "../config/load.ts";
import { triggersOf } from "../config/resolve.ts";
import { canWrite } from "../github/client.ts";
import { findHandover } from "../github/handovers.ts";
import { replies } from "../github/replies.ts";
import type { RepositoryRef } from "../github/types.ts";
import type { Condition, Request } from "../session/request.ts";
import type { Workshop } from "./job.ts";
import { reply } from "./reply.ts";

export type Reception = Pick<Workshop, "github" | "redactor" | "operator" | "readOwnerFile">;

/** How the configuration asks for one kind of automatic request. */
interface Automation {
  /** The top-level key that decides. */
  readonly key: keyof Layer["settings"];
  wants(configured: Layer, condition: Condition): boolean;
}

const HANDOVER: Automation = {
  key: "triggers",
  wants: (configured, { kind, name }) => triggersOf(configured)[kind].includes(name.toLowerCase()),
};
const AUTOMATIONS: Readonly<Record<Condition["kind"], Automation>> = { label: HANDOVER, assignee: HANDOVER };

/**
 * Resolves to the request to act on, if this repository wants one that nobody typed. Most such events are not meant
 * for us, so they cost no clone and get no reply.
 */
export async function ifWanted(
  reception: Reception,
  repository: RepositoryRef,
  request: Request,
  condition: Condition,
): Promise<Request | undefined> {
  const { github, redactor } = reception;
  if (!canWrite(await github.role(request.author.login))) return undefined;
  const { key, wants } = AUTOMATIONS[condition.kind];
  try {
    if (!wants(await readSettings(reception, repository, key), condition)) return undefined;
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    await reply(github, request, replies.unreadableTriggers(redactor.text(error.message)), `unreadable-${key}`);
    return undefined;
  }
  const listed = await github.handovers({ number: request.thread, url: request.origin.url });
  return findHandover(listed, request) ?? request;
}

/** The layers that can set `key`. A broken file that does not mention it is left for a run to report. */
async function readSettings(
  { github, operator, readOwnerFile }: Reception,
  repository: RepositoryRef,
  key: string,
): Promise<Layer> {
  const [owner, ...own] = await Promise.all([
    readOwnerFile?.(repository),
    ...REPOSITORY_FILES.map((path) => github.readFile(path)),
  ]);
  const mentions = (bytes: Uint8Array | undefined): boolean => new TextDecoder().decode(bytes).includes(key);
  const fetched = new Map<string, Uint8Array | undefined>(REPOSITORY_FILES.map((path, index) => [path, own[index]]));
  const read = async (path: string): Promise<Uint8Array | undefined> =>
    fetched.has(path) ? fetched.get(path) : github.readFile(path);

  return joinLayers([
    operator,
    owner && mentions(owner.bytes)
      ? await parseOwner({ path: `${repository.owner}/.github/${owner.path}`, bytes: owner.bytes }, operator)
      : EMPTY_LAYER,
    own.some(mentions) ? await repositoryLayer({ read }, operator.variables) : EMPTY_LAYER,
  ]);
}
