import { isDeepStrictEqual } from "node:util";
import type { Lease, Log } from "../src/run/ports.ts";
import { troubleWith } from "../src/session/call-ending.ts";
import type { Entry } from "../src/session/events.ts";
import { explainOutline } from "../src/session/privacy.ts";
import { hasFailed } from "../src/session/proof.ts";
import { Disclosure } from "../src/transcript/disclosure.ts";
import type { JobLog } from "./log.ts";

/** Tells a session in the step's log, as far as the repository's readers may see it. Nothing there can be taken back. */
export class Narrator {
  readonly #log: JobLog;
  #disclosure = new Disclosure();
  /** What has been told only in outline, until the gate runs. */
  #owed: Entry[] = [];
  #explained: Entry["outlined"];

  constructor(log: JobLog) {
    this.#log = log;
  }

  /** For the run's own warnings, whose causes may quote what it touched. */
  readonly log: Log = {
    info: (fields, message) => this.#log.info(this.#allowed(fields), message),
    warn: (fields, message) => this.#log.warn(this.#allowed(fields), message),
    error: (fields, message) => this.#log.error(this.#allowed(fields), message),
  };

  /** Takes the journal so far, which earlier jobs have told. */
  recall(journal: readonly Entry[]): void {
    this.#disclosure = new Disclosure(this.#log.redactor.entries(journal));
  }

  tell(added: readonly Entry[]): void {
    const entries = this.#log.redactor.entries(added);
    for (const entry of entries) this.#disclosure.learn(entry);
    if (entries.some(({ type }) => type === "run.started")) this.#owed = [];
    const [first] = this.#owed;
    if (first && !this.#disclosure.show(first, "log").outlined) {
      this.#log.print("The work so far, in full:");
      for (const entry of this.#owed.splice(0)) narrate(this.#disclosure.show(entry, "log"), this.#log);
    }
    for (const entry of entries) {
      const shown = this.#disclosure.show(entry, "log");
      const { outlined } = shown;
      if (outlined && outlined !== this.#explained) this.#log.print(explainOutline(outlined));
      this.#explained = outlined ?? this.#explained;
      if (outlined === "ungated" && !isDeepStrictEqual(tell(shown), tell(entry))) this.#owed.push(entry);
      narrate(shown, this.#log);
    }
  }

  #allowed(fields: object): object {
    return this.#disclosure.restriction ? {} : fields;
  }
}

/** The same lease, whose journal has each entry told once it is stored. */
export function narrated(lease: Lease, narrator: Narrator): Lease {
  const { session, repository, inbox, signal, journal } = lease;
  return {
    session,
    repository,
    inbox,
    signal,
    follow: (thread) => lease.follow(thread),
    journal: {
      async read() {
        const entries = await journal.read();
        narrator.recall(entries);
        return entries;
      },
      putBlob: (name, bytes) => journal.putBlob(name, bytes),
      getBlob: (name) => journal.getBlob(name),
      async append(entries) {
        await journal.append(entries);
        narrator.tell(entries);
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
      const title = `${failed ? "✗" : "✓"} ${entry.title}`;
      return entry.outlined ? title : { title, text: entry.output };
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
