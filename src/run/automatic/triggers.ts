import type { Layer } from "../../config/layer.ts";
import { EMPTY_LAYER, joinLayers } from "../../config/layer.ts";
import { parseOwner, REPOSITORY_FILES, repositoryLayer } from "../../config/load.ts";
import { ConfigError } from "../../config/problems.ts";
import { automationOf, triggersOf } from "../../config/resolve.ts";
import { isBy } from "../../github/api/connection.ts";
import { canWrite } from "../../github/api/roles.ts";
import { findHandover } from "../../github/events/handovers.ts";
import { isOwnPull } from "../../github/ownership.ts";
import type { GitHub, Meters, RepositoryRef } from "../../github/types.ts";
import { replies } from "../../github/words/replies.ts";
import type { Condition, Handing, Request } from "../../session/request.ts";
import type { Workshop } from "../job.ts";
import { reply } from "../report/reply.ts";
import { isFeedback } from "./feedback.ts";
import { pullToRepair } from "./repair.ts";
import { closeTransferredComments } from "./transfer.ts";

export type Reception = Pick<Workshop, "github" | "redactor" | "operator" | "readOwnerFile"> & {
  /** Absent where no count is kept across sessions. */
  readonly meters?: Meters;
};

type Automation = ReturnType<typeof automationOf>;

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
  const { github } = reception;
  switch (condition.kind) {
    case "label":
    case "assignee":
      return ifHandedOver(reception, repository, request, condition);
    case "transfer":
      await closeTransferredComments(github, request);
      return undefined;
    case "feedback":
      return (await isFeedback(github, request)) ? request : undefined;
    case "repair": {
      if (!(await readAutomation(reception, repository))?.repair.auto) return undefined;
      const pull = await pullToRepair(github, request.thread, condition.head);
      if (!pull) return undefined;
      // The webhook names only a workflow, or the app of a suite.
      const failed = (await github.failures(condition.head)).checks.map(({ name }) => name);
      const checks = failed.length > 0 ? [...new Set(failed)] : condition.checks;
      return { ...request, condition: { ...condition, checks }, origin: { kind: "thread", url: pull.url } };
    }
    case "triage":
    case "review": {
      const automation = await readAutomation(reception, repository);
      return automation && (await wantsReading(github, automation, request, condition)) ? request : undefined;
    }
  }
}

/** Strangers cause these events, so a broken configuration asks for nothing and says nothing. A command reports it. */
export async function readAutomation(reception: Reception, repository: RepositoryRef): Promise<Automation | undefined> {
  try {
    return automationOf(await readSettings(reception, repository));
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return undefined;
  }
}

async function wantsReading(
  github: GitHub,
  { triage, review }: Automation,
  { author, thread }: Request,
  { kind, head, bot, typed }: Extract<Condition, { kind: "triage" | "review" }>,
): Promise<boolean> {
  const wanted =
    kind === "triage"
      ? triage[head === undefined ? "issues" : "pulls"]
      : review.auto && (await isAmong(github, author.login, bot, review.authors));
  if (!wanted) return false;
  // The command will do it, unless it is refused.
  if (typed && canWrite(await github.role(author.login))) return false;
  const { login } = await github.self();
  return !(isBy(author, login) && isOwnPull(await github.thread(thread), login));
}

/** A bot counts only when it is named. */
async function isAmong(
  github: GitHub,
  login: string,
  bot: true | undefined,
  authors: readonly string[],
): Promise<boolean> {
  if (authors.includes(`@${login.toLowerCase()}`)) return true;
  return !bot && (authors.includes("anyone") || github.isApprover(login, authors));
}

async function ifHandedOver(
  reception: Reception,
  repository: RepositoryRef,
  request: Request,
  { kind, name }: Handing,
): Promise<Request | undefined> {
  const { github, redactor } = reception;
  if (!canWrite(await github.role(request.author.login))) return undefined;
  try {
    if (!triggersOf(await readSettings(reception, repository, "triggers"))[kind].includes(name.toLowerCase()))
      return undefined;
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    await reply(github, request, replies.unreadableTriggers(redactor.text(error.message)), "unreadable-triggers");
    return undefined;
  }
  const listed = await github.handovers({ number: request.thread, url: request.origin.url });
  return { ...request, ...findHandover(listed, request) };
}

/** The layers that can ask for automatic work. Given a `key`, a file that does not mention it is not parsed. */
async function readSettings(
  { github, operator, readOwnerFile }: Reception,
  repository: RepositoryRef,
  key = "",
): Promise<Layer> {
  const [owner, ...own] = await Promise.all([
    readOwnerFile?.(repository),
    ...REPOSITORY_FILES.map((path) => github.readFile(path)),
  ]);
  const mentions = (bytes: Uint8Array | undefined): boolean =>
    bytes !== undefined && new TextDecoder().decode(bytes).includes(key);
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
