import type { Lease } from "../src/run/ports.ts";
import { troubleWith } from "../src/session/call-ending.ts";
import type { Entry } from "../src/session/events.ts";
import { hasFailed } from "../src/session/proof.ts";
import type { JobLog } from "./log.ts";

/** The same lease, whose journal shows each entry in the log once it is stored. */
export function narrated(lease: Lease, log: JobLog): Lease {
  const { session, repository, inbox, signal, journal } = lease;
  return {
    session,
    repository,
    inbox,
    signal,
    follow: (thread) => lease.follow(thread),
    journal: {
      read: () => journal.read(),
      putBlob: (name, bytes) => journal.putBlob(name, bytes),
      getBlob: (name) => journal.getBlob(name),
      async append(entries) {
        await journal.append(entries);
        for (const entry of entries) narrate(entry, log);
      },
    },
  };
}

function narrate(entry: Entry, log: JobLog): void {
  const told = tell(entry);
  if (!told) return;
  const who = "child" in entry && entry.child ? "↳ " : "";
  if (typeof told === "string") log.print(`${who}${told}`);
  else log.group(`${who}${told.title}`, told.text);
}

function tell(entry: Entry): string | { title: string; text: string } | undefined {
  switch (entry.type) {
    case "run.started":
      return { title: `Run ${entry.run}, for ${entry.request?.author.login}`, text: entry.request?.text ?? "" };
    case "run.prepared":
      return `Model ${entry.model}, ${entry.engine === "none" ? "no sandbox" : `sandbox ${entry.engine}`}`;
    case "setup.finished":
      return {
        title: `${hasFailed(entry) ? "✗" : "✓"} ${entry.phase === "start" ? "Start" : "Setup"}: ${entry.command}`,
        text: entry.cached ? "Its result came from the cache." : entry.output,
      };
    case "step":
      return entry.parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
    case "step.failed":
      return `The model call failed: ${entry.error}`;
    case "call.finished": {
      const failed = troubleWith(entry);
      return { title: `${failed ? "✗" : "✓"} ${entry.title}`, text: entry.output };
    }
    case "history.summarised":
      return { title: "Summarised the earlier conversation to make room", text: entry.summary };
    case "ask.posted":
      return `Ask ${entry.ask} waits at ${entry.comment.url}`;
    case "ask.answered":
      return `Ask ${entry.ask}: ${entry.verdict}${entry.by ? `, by ${entry.by}` : ""}`;
    case "run.parked":
      return "Parked. The answer starts a new job, which carries on from here.";
    case "run.setback":
      return `Set back: ${entry.error}`;
    case "notice":
      return entry.text;
    case "commit.pushed":
      return `Pushed ${entry.commit} to ${entry.branch}`;
    case "pull.opened":
      return `Opened ${entry.url}`;
    case "patch.kept":
      return `Kept the changes as a patch. ${entry.reason}`;
    default:
      return undefined;
  }
}
