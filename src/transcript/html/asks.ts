import type { Answer, Ask, AskItem, AskState } from "../../session/ask.ts";
import { reveal, revealLine } from "../../session/reveal.ts";
import { TOPICS } from "../markdown/asks.ts";
import { drawDiff } from "./diffs.ts";
import { badge, type Content, code, h, link, type Markup, prose, type Tone } from "./markup.ts";

const VERDICTS: Readonly<Record<Answer["verdict"], readonly [string, Tone]>> = {
  approve: ["Approved", "good"],
  always: ["Approved for the session", "good"],
  deny: ["Denied", "bad"],
  reply: ["Answered", "good"],
  expired: ["Expired", "quiet"],
  withdrawn: ["Withdrawn", "quiet"],
};

export function drawAsk({ ask, answer, comment }: AskState): Markup {
  const [label, tone] = answer ? VERDICTS[answer.verdict] : (["Waiting", "warn"] as const);
  const reply = ask.kind === "question" ? "Answer it" : h`Reply ${code(`/agent approve ${ask.id}`)} or deny it`;
  return h`<div class="card ask ${tone}">
<h3><span>Asked ${TOPICS[ask.kind]} ${link(code(ask.id), comment?.url)}</span> ${badge(label, tone)}</h3>
${drawShown(ask)}
${ask.items.map((item) => drawItem(item, answer?.verdict === "always"))}
${ask.reason?.trim() && h`<p>The agent's reason: <q>${ask.reason}</q></p>`}
${answer ? drawAnswer(answer, label) : comment && h`<footer>${reply} ${link("in the thread", comment.url)}.</footer>`}
</div>`;
}

function drawAnswer({ by, text, request, releasedBy }: Answer, label: string): Content {
  const who = by && h` by <b>${link(by, request?.origin.url)}</b>`;
  const release = releasedBy && h`, through ${code("always")} on ${code(releasedBy)}`;
  return (by || text) && h`<footer>${label}${who}${release}.${text?.trim() && prose(text)}</footer>`;
}

/** Whole, however long: someone may answer on the strength of it. */
function drawShown({ shown }: Ask): Content {
  const text = reveal(shown.text);
  const whole = h`<pre><code>${text}</code></pre>`;
  switch (shown.form) {
    case "command":
      return [whole, shown.workdir && h`<p>In the folder ${exact(shown.workdir)}.</p>`];
    case "hosts":
    case "output":
      return whole;
    case "diff":
      return drawDiff(text);
    case "arguments":
      return h`<p>The arguments of ${exact(shown.tool)}:</p>${whole}`;
    case "statement":
      return h`<p>${text}</p>`;
    case "prose":
      return prose(text, { whole: true });
  }
}

function drawItem({ permission, subject, always, unknown, rule }: AskItem, granted: boolean): Markup {
  const cause = rule ? h`the rule ${exact(rule.pattern)} from ${exact(rule.source)} asks` : "no rule covers it";
  const notes = [
    rule?.because && ` ${rule.because}`,
    unknown && ` It cannot be known in advance: ${unknown}`,
    granted && always && h` ${exact(always)} is allowed from here on.`,
  ];
  return h`<p class="note quiet"><b>${permission}</b> ${exact(subject)}: ${cause}.${notes}</p>`;
}

function exact(text: string): Markup {
  return code(revealLine(text));
}
