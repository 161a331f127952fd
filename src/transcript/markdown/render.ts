import type { Entry, FileChange } from "../../session/events.ts";
import { explainOutline } from "../../session/privacy.ts";
import type { Check } from "../../session/proof.ts";
import { SUBJECTS } from "../../session/proof-text.ts";
import type { Request } from "../../session/request.ts";
import type { Run } from "../../session/run.ts";
import { runsOf } from "../../session/runs.ts";
import { describeCost, finalVerdict, type Verdict } from "../../session/verdict.ts";
import { duration, tokens } from "../figures.ts";
import { renderAnswer, renderAsk } from "./asks.ts";
import { renderAttachments, summariseCommand } from "./calls.ts";
import { code, fenced, folded, html, inline, link, list, prose, quoted } from "./markup.ts";
import { Outline } from "./outline.ts";

type EntryOf<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;

/**
 * One run, from `run.started` on, as Markdown for GitHub.
 * Redact the entries first: long text is cut here, and half a secret is no longer recognised. `pushed` is a diff to end with.
 */
export function renderMarkdown(entries: readonly Entry[], pushed?: string): string {
  const request = select(entries, "run.started")[0]?.request;
  const asks = new Map(select(entries, "ask.opened").map(({ ask }) => [ask.id, ask]));
  const outline = new Outline();
  const { primary } = outline;
  const run = runsOf(entries).at(-1);
  primary.blocks.push(renderHeader(entries, run));
  const outlined = entries[0]?.outlined;
  if (outlined) primary.blocks.push(quoted(`[!NOTE]\n${explainOutline(outlined)}`));
  let heading = "";

  for (const entry of entries) {
    const strand = outline.strand("child" in entry ? entry.child : undefined);
    const { blocks } = strand;
    const under = (title: string, ...content: string[]): void => {
      if (strand === primary && title !== heading) blocks.push(`## ${title}`);
      if (strand === primary) heading = title;
      blocks.push(...content);
    };

    switch (entry.type) {
      case "run.started":
        if (entry.request) under("Request", renderRequest(entry.request));
        break;
      case "setup.finished":
        under("Setup", renderSetup(entry));
        break;
      case "message":
        under(request || strand.steps > 0 ? "Work" : "Request", ...renderMessage(entry, request));
        for (const { call } of entry.inserts ?? []) strand.add(call);
        break;
      case "step":
        under("Work", `${strand === primary ? "###" : "####"} Step ${++strand.steps}`);
        for (const part of entry.parts) {
          if (part.type === "call") strand.add(part);
          else if (part.type === "text") blocks.push(prose(part.text));
          else if (part.text.trim()) blocks.push(folded("<i>Reasoning</i>", prose(part.text)));
        }
        if (entry.finish === "length") blocks.push("**Cut short** at the model's output limit.");
        if (entry.finish === "content-filter") blocks.push("**Cut short** by the provider's content filter.");
        break;
      case "step.failed": {
        const retry = entry.retryInMs === undefined ? "" : `, to be tried again in ${duration(entry.retryInMs)}`;
        under("Work", `**The model call failed**${retry}:`, quoted(prose(entry.error)));
        break;
      }
      case "batch.opened":
        for (const part of entry.calls) strand.add(part, strand.call(entry.call));
        break;
      case "task.given":
        outline.giveTask(entry);
        break;
      case "agent.chosen":
        blocks.push(`**Agent:** ${code(entry.agent)}${entry.model ? `, on ${code(entry.model)}` : ""}`);
        break;
      case "call.changed":
        strand.call(entry.call).changed = entry.input;
        break;
      case "call.started":
        if (entry.writes) strand.writers.set(entry.call, strand.call(entry.call));
        break;
      case "checkpoint":
        if (entry.patch) outline.addPatch(entry.patch);
        break;
      case "call.denied":
        strand.call(entry.call).denials.push(entry);
        break;
      case "call.finished":
        strand.call(entry.call).result = entry;
        break;
      case "history.pruned":
        blocks.push(`_Old tool output, about ${entry.freed} tokens, left the model's history to make room._`);
        break;
      case "history.cut":
        blocks.push(`_The model was given these results cut to ${entry.chars} characters each._`);
        break;
      case "history.stripped":
        blocks.push("_Attachments left the model's history to make room._");
        break;
      case "history.summarised":
        blocks.push(folded("<i>The summary that replaced the model's older history</i>", fenced(entry.summary)));
        break;
      case "history.reset":
        blocks.push("_The model's history was cleared._");
        break;
      case "comment.deleted":
        blocks.push("_A comment was deleted, and left the model's history._");
        break;
      case "session.forked":
        blocks.push(`_Forked from session ${code(entry.session)}, after its entry ${entry.until}._`);
        break;
      case "notice":
        blocks.push(quoted(`[!NOTE]\n${prose(entry.text)}`));
        break;
      case "ask.opened":
        blocks.push(renderAsk(entry.ask));
        break;
      case "ask.posted":
        blocks.push(`Ask ${code(entry.ask)} was posted as ${link("a comment", entry.comment.url)}.`);
        break;
      case "ask.answered":
        blocks.push(renderAnswer(entry, asks.get(entry.ask)));
        break;
      case "ask.revoked":
        blocks.push(inline(entry.reason));
        break;
      case "run.parked":
        if (entry.handedOver) blocks.push("_The worker was shut down, and left the run for the next._");
        else blocks.push("_The run was parked, without a sandbox, to wait for an answer._");
        break;
      case "hosts.wanted":
        blocks.push("**Blocked** from hosts that need approval:", list(entry.hosts.map(code)));
        blocks.push(`They were wanted by ${code(entry.command)}.`);
        break;
      case "budget.extended":
        blocks.push(`_The budget's limit on ${entry.limit === "usd" ? "cost" : entry.limit} was raised._`);
        break;
      case "change.gated": {
        const withheld = entry.withheld.map(({ path, reason }) => `${code(path)}: ${inline(reason)}`);
        if (withheld.length > 0) blocks.push("**Withheld** from what is published:", list(withheld));
        break;
      }
      case "tree.verified": {
        const subject = entry.subject ? `, which is ${SUBJECTS[entry.subject]}` : "";
        const ran = `${entry.reused ? "An earlier run ran" : "Ran"} these on tree ${code(entry.tree)}${subject}`;
        under("Proof", `${ran}, in a fresh sandbox:`, ...entry.checks.map(renderSetup));
        break;
      }
      case "tree.contrasted":
        under("Proof", `Tree ${code(entry.old)} is the old code, and ${code(entry.withTests)} adds the new tests.`);
        break;
      case "run.ended":
        if (run) under("Outcome", ...renderVerdict(finalVerdict(run)));
        break;
      case "run.setback":
        blocks.push("**Interrupted**, to be taken up again:", quoted(prose(entry.error)));
        break;
      case "review.posted":
        under("Delivery", `Posted a review: ${link(entry.title, entry.url)}.`);
        break;
      case "review.dropped":
        under("Delivery", "The review was dropped:", quoted(prose(entry.reason)));
        break;
      case "reversal.done": {
        const commit = entry.commit ? `in commit ${code(entry.commit.slice(0, 7))}` : "with nothing to change";
        under("Delivery", `**${entry.action === "undo" ? "Undone" : "Redone"}**, ${commit}.`);
        break;
      }
      case "commit.written":
        under("Delivery", `Wrote commit ${code(entry.commit)}.`, renderChanges(entry.changes));
        break;
      case "commit.pushed":
        under("Delivery", `Pushed ${code(entry.commit.slice(0, 7))} to ${code(entry.branch)}.`);
        break;
      case "pull.opened":
        under("Delivery", `Opened ${link(`pull request #${entry.number}`, entry.url)}.`);
        break;
      case "patch.kept":
        under("Delivery", "The changes were kept as a patch:", quoted(prose(entry.reason)));
        blocks.push(renderChanges(entry.changes));
        break;
      default:
        entry.type satisfies
          | "summariser.replied"
          | "run.described"
          | "session.restricted"
          | "hosts.settled"
          | "setup.started"
          | "work.finished"
          | "tree.proposed"
          | "repair.requested"
          | "tree.compared"
          | "window.learned"
          | "run.prepared"
          | "setup.reached"
          | "ask.closed"
          | "reversal.written"
          | "run.closed";
    }
  }
  if (pushed) primary.blocks.push("## The pushed change", fenced(pushed, "diff"));
  return `${outline.render()}\n`;
}

function select<Type extends Entry["type"]>(entries: readonly Entry[], type: Type): EntryOf<Type>[] {
  return entries.filter((entry): entry is EntryOf<Type> => entry.type === type);
}

function renderHeader(entries: readonly Entry[], run: Run | undefined): string {
  const [first, last] = [entries[0], entries.at(-1)];
  const started = select(entries, "run.started")[0];
  const prepared = select(entries, "run.prepared").at(-1);
  const steps = select(entries, "step");
  const charges = [...steps, ...select(entries, "summariser.replied")];
  const start = prepared?.start;
  const facts = {
    Outcome: run?.ended ? finalVerdict(run).label : "Not ended",
    Started: first && `${first.at.slice(0, 19).replace("T", " ")} UTC`,
    Took: first && last && duration(Math.max(0, Date.parse(last.at) - Date.parse(first.at))),
    From: start && `${code(start.commit.slice(0, 7))}${start.branch ? ` on ${code(start.branch)}` : ""}`,
    Model: prepared && code(prepared.model),
    Sandbox: prepared && code(prepared.engine),
    Steps: String(steps.length),
    Tokens: tokens(charges),
    Cost: run && describeCost(run.totals),
  };
  const lines = Object.entries(facts).flatMap(([name, value]) => (value ? `- **${name}:** ${value}` : []));
  return `# Transcript${started ? ` of run ${code(started.run)}` : ""}\n\n${lines.join("\n")}`;
}

function renderRequest({ author, intent, thread, origin, text }: Request): string {
  const line = `**${inline(author.login)}** on ${link(`#${thread}`, origin.url)} (${intent})`;
  return text.trim() ? `${line}\n\n${quoted(prose(text))}` : line;
}

function renderSetup({ command, exitCode, output, ms, cached }: EntryOf<"setup.finished"> | Check): string {
  if (cached) return `${code(command)} did not run: the setup cache had its result, from commit ${code(cached)}.`;
  const summary = summariseCommand(`<code>${html(command)}</code>`, exitCode, ms);
  return folded(summary, fenced(`$ ${command}\n${output}`));
}

function renderMessage(message: EntryOf<"message">, opening: Request | undefined): string[] {
  const { text, request, synthetic, attachments } = message;
  const attached = renderAttachments(attachments);
  if (synthetic) return [folded("<i>Countersign's note to the model</i>", fenced(text)), attached];
  if (!request) return [quoted(prose(text)), attached];
  const joining = request.key === opening?.key ? "" : renderRequest(request);
  return [joining, folded("<i>What the model was given</i>", fenced(text)), attached];
}

function renderChanges(changes: readonly FileChange[]): string {
  const lines = changes.map(({ path, status, additions, deletions }) => {
    return `${code(path)} ${status}, ${additions === undefined ? "binary" : `+${additions} −${deletions ?? 0}`}`;
  });
  return list(lines);
}

function renderVerdict({ label, reason = "", report = "" }: Verdict): string[] {
  return [`**${label}**`, prose(reason), prose(report)];
}
