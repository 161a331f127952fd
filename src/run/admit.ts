import { canWrite } from "../github/api/roles.ts";
import type { RepositoryRef } from "../github/types.ts";
import { replies } from "../github/words/replies.ts";
import { renderStatus } from "../github/words/status.ts";
import { isUnasked, type Request } from "../session/request.ts";
import { SessionView } from "../session/view.ts";
import { viewOf } from "../transcript/disclosure.ts";
import { wholeReview } from "./automatic/feedback.ts";
import { mayRepair } from "./automatic/repair.ts";
import { ifWanted, type Reception, readAutomation } from "./automatic/triggers.ts";
import type { Sessions } from "./ports.ts";
import { reply } from "./report/reply.ts";
import { withinRate } from "./settings/user-rate.ts";

/** The quick part of an event's requests: checks who made each, then answers it or hands it to its session. */
export async function admit(
  reception: Reception,
  sessions: Sessions,
  { repository, request, also = [] }: { repository: RepositoryRef; request: Request; also?: readonly Request[] },
): Promise<void> {
  for (const each of [request, ...also]) await admitOne(reception, sessions, repository, each);
}

async function admitOne(
  reception: Reception,
  sessions: Sessions,
  repository: RepositoryRef,
  request: Request,
): Promise<void> {
  const { github, redactor } = reception;
  const accept = async (accepted: Request): Promise<void> => {
    await Promise.all([
      sessions.post(repository, accepted),
      isUnasked(accepted) || github.react(request.thread, request.origin),
    ]);
  };
  if (request.condition) {
    const wanted = await ifWanted(reception, repository, request, request.condition);
    if (!wanted || !(await withinRate(reception, repository, wanted))) return;
    if (wanted.condition?.kind !== "repair") return accept(wanted);
    const [journal, automation] = await Promise.all([
      sessions.read(repository, request.thread),
      readAutomation(reception, repository),
    ]);
    if (automation && (await mayRepair(github, wanted, { journal, ...automation.repair }))) await accept(wanted);
    return;
  }
  if (request.closure || request.bare) {
    // Neither is addressed to us. They matter only to work that is queued or under way, whose worker judges them.
    if (await sessions.has(repository, request.thread)) await sessions.post(repository, request);
    return;
  }
  if (!canWrite(await github.role(request.author.login))) {
    // One refusal for each person and thread, so that a stranger cannot make us flood it.
    return reply(github, request, replies.needsWriteAccess(request.author.login), `refusal-${request.author.id}`);
  }
  if (!(await withinRate(reception, repository, request))) return;

  switch (request.intent) {
    case "help":
      return reply(github, request, request.text || replies.help());
    case "status": {
      const journal = redactor.entries(await sessions.read(repository, request.thread));
      const { run } = new SessionView(viewOf(journal, "thread"));
      return reply(github, request, run ? renderStatus(run, await github.repository()) : replies.noRuns());
    }
    case "task":
      return accept(await wholeReview(github, request));
    default:
      return accept(request);
  }
}
