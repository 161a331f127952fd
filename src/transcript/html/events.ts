import type { Entry, EventOf } from "../../session/events.ts";
import type { Part } from "../../session/messages.ts";
import type { Request } from "../../session/request.ts";
import { describeCost } from "../../session/verdict.ts";
import { duration } from "../figures.ts";
import { drawAttachments, drawCheck } from "./calls.ts";
import { drawChanges } from "./diffs.ts";
import { type Content, code, folded, h, link, note, pre, prose } from "./markup.ts";
import { drawAuthor } from "./runs.ts";

export function drawStep(step: EventOf<"step">, number: number): Content {
  const figures = [
    step.agent,
    duration(step.ms),
    step.cost !== undefined && describeCost({ cost: step.cost, unpriced: false }),
  ].filter(Boolean);
  return [
    h`<h3>Step ${number} <small>${figures.join(" · ")}</small></h3>`,
    step.parts.map(drawPart),
    step.finish === "length" && note("Cut short at the model's output limit.", "warn"),
    step.finish === "content-filter" && note("Cut short by the provider's content filter.", "warn"),
  ];
}

export function drawPart(part: Part): Content {
  if (part.type === "call" || !part.text.trim()) return undefined;
  return part.type === "text" ? prose(part.text) : folded("Reasoning", prose(part.text));
}

/** An entry that no later one changes. `opening` is the request that began its run. */
export function drawEvent(entry: Entry, opening: Request | undefined): Content {
  switch (entry.type) {
    case "message":
      return [drawMessage(entry, opening), drawAttachments(entry.attachments)];
    case "setup.finished":
      return drawCheck(entry, "setup");
    case "step.failed": {
      const retry = entry.retryInMs !== undefined && `, to be tried again in ${duration(entry.retryInMs)}`;
      return note(h`<b>The model call failed</b>${retry}: ${entry.error}`, "bad");
    }
    case "run.setback":
      return note(h`<b>Interrupted</b>, to be taken up again: ${entry.error}`, "warn");
    case "notice":
      return h`<div class="card warn">${prose(entry.text)}</div>`;
    case "history.pruned":
      return note(`Old tool output, about ${entry.freed} tokens, left the model's history to make room.`);
    case "history.cut":
      return note(`The model was given these results cut to ${entry.chars} characters each.`);
    case "history.stripped":
      return note("Attachments left the model's history to make room.");
    case "history.summarised":
      return folded("The summary that replaced the model's older history", prose(entry.summary));
    case "history.reset":
      return note("The model's history was cleared.");
    case "comment.deleted":
      return note("A comment was deleted, and left the model's history.");
    case "session.forked":
      return note(h`<b>Forked</b> from session ${code(entry.session)}, after its entry ${entry.until}.`);
    case "ask.revoked":
      return note(entry.reason, "warn");
    case "run.parked":
      if (entry.handedOver) return note("The worker was shut down, and left the run for the next.");
      return note("Parked, without a sandbox, to wait for an answer.");
    case "hosts.wanted":
      return note(h`<b>Blocked</b> from ${entry.hosts.join(", ")}, which ${code(entry.command)} wanted.`, "warn");
    case "budget.extended":
      return note(`The budget's limit on ${entry.limit === "usd" ? "cost" : entry.limit} was raised.`);
    case "change.gated":
      return (
        entry.withheld.length > 0 &&
        entry.withheld.map(({ path, reason }) => note(h`<b>Withheld</b> ${code(path)}: ${reason}`, "warn"))
      );
    case "commit.written":
      return [note(h`Wrote commit ${code(entry.commit.slice(0, 7))}.`), drawChanges(entry.changes)];
    case "commit.pushed":
      return note(h`<b>Pushed</b> ${code(entry.commit.slice(0, 7))} to ${code(entry.branch)}.`, "good");
    case "pull.opened":
      return note(h`<b>Opened</b> ${link(`pull request #${entry.number}`, entry.url)}.`, "good");
    case "patch.kept":
      return [note(h`<b>Kept as a patch:</b> ${entry.reason}`, "warn"), drawChanges(entry.changes)];
    case "review.posted":
      return note(h`<b>Posted a review:</b> ${link(entry.title, entry.url)}`, "good");
    case "review.dropped":
      return note(h`<b>The review was dropped:</b> ${entry.reason}`, "warn");
    case "reversal.done": {
      const commit = entry.commit ? h`in commit ${code(entry.commit.slice(0, 7))}` : "with nothing to change";
      return note(h`<b>${entry.action === "undo" ? "Undone" : "Redone"}</b>, ${commit}.`);
    }
    default:
      return undefined;
  }
}

function drawMessage({ text, asked, request, synthetic }: EventOf<"message">, opening: Request | undefined): Content {
  if (synthetic) return folded("Countersign's note to the model", pre(text));
  const given = folded("What the model was given", pre(text));
  if (!request) return [h`<div class="card">${prose(asked ?? text)}</div>`, asked !== undefined && given];
  const joins = request.key !== opening?.key;
  return [joins && h`<div class="card">${note(drawAuthor(request))}${prose(request.text)}</div>`, given];
}
