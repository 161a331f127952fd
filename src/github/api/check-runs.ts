import { truncate } from "../text/markdown.ts";
import type { Connection } from "./connection.ts";
import { unlessRefused } from "./errors.ts";

export interface NewCheckRun {
  readonly key: string;
  readonly name: string;
  readonly commit: string;
  readonly conclusion: "success" | "neutral" | "failure";
  readonly title: string;
  /** Markdown. */
  readonly summary: string;
}

const MAX_SUMMARY_BYTES = 65_535;

export function ensureCheckRun(connection: Connection, check: NewCheckRun): Promise<{ url: string } | undefined> {
  return write(connection, check).catch(unlessRefused);
}

async function write({ octokit, at, createOnce }: Connection, check: NewCheckRun): Promise<{ url: string }> {
  const { key, name, commit, conclusion, title, summary } = check;
  const { checks } = octokit.rest;
  const result = { ...at, status: "completed", conclusion, output: { title, summary: withinLimit(summary) } } as const;
  const look = async (): Promise<{ id: number; html_url: string | null } | undefined> => {
    const list = { ...at, ref: commit, check_name: name, filter: "all", per_page: 100 } as const;
    return (await octokit.paginate(checks.listForRef, list)).find(({ external_id }) => external_id === key);
  };

  const known = await look();
  if (known) await checks.update({ ...result, check_run_id: known.id });
  const create = async (): ReturnType<typeof look> =>
    (await checks.create({ ...result, name, head_sha: commit, external_id: key })).data;
  return { url: (known ?? (await createOnce({ look, create })))?.html_url ?? "" };
}

function withinLimit(summary: string): string {
  let text = summary;
  for (let bytes = Buffer.byteLength(text); bytes > MAX_SUMMARY_BYTES; bytes = Buffer.byteLength(text)) {
    text = truncate(summary, Math.floor((text.length * MAX_SUMMARY_BYTES) / bytes));
  }
  return text;
}
