import type { Run } from "../../session/run.ts";
import type { Repository } from "../types.ts";
import { renderProgress, renderReceipt } from "./receipt.ts";
import { renderTriage } from "./triage.ts";

/** How a run stands, from its journal alone. */
export function renderStatus(run: Run, repository: Repository): string {
  const transcript = { url: run.closed?.transcript };
  if (run.task?.intent === "triage") return renderTriage(run, transcript);
  return run.closed ? renderReceipt(run, { repository, transcript }) : renderProgress(run);
}
