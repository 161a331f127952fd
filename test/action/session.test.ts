import { describe, expect, test, vi } from "vitest";
import { NO_THREAD } from "../../src/session/request.ts";
import { runs, tasks, useJobs } from "./session-support.ts";

const project = await useJobs();

test("a session outlives its job, and follows its work to a pull request", async () => {
  const { repo, job, say, refs, tip } = project();
  const issue = repo.createIssue();
  const pull = repo.openPullRequest({ files: { "a.txt": "a" } });
  const first = await job(say(issue, "/agent one"), { attend: runs((_, lease) => lease.follow(pull.number)) });
  expect(tip(pull)).toBe(tip(issue));

  const second = await job(say(pull, "/agent two"));
  expect(tasks(second)).toEqual(["one", "two"]);
  expect([first.before, second.before]).toEqual([0, first.entries.length]);
  expect(refs()).toEqual(["1", "2"]);
  expect(tip(pull)).toBe(tip(issue));
});

/** Holds a run until `open` is called. */
function gate() {
  const state = { entered: false, open: () => {} };
  const opened = new Promise((resolve) => {
    state.open = resolve;
  });
  const wait = () => {
    state.entered = true;
    return opened;
  };
  return Object.assign(state, { wait, reached: () => until(() => state.entered) });
}

function until(condition) {
  return vi.waitUntil(condition, { timeout: 20_000 });
}

describe("the lease", () => {
  test("two jobs that start together run each command once, and never side by side", async () => {
    const { repo, job, say, admitted } = project();
    const issue = repo.createIssue();
    const triggers = [say(issue, "/agent one"), say(issue, "/agent two")];
    const log = [];
    const attend = runs(async (session, _, { text }) => {
      log.push(`begin ${text}`);
      await session.record({ type: "run.ended", outcome: { kind: "finished", summary: "" } });
      log.push(`end ${text}`);
    });
    await Promise.all(triggers.map((trigger) => job(trigger, { attend })));
    expect(log).toEqual(["begin one", "end one", "begin two", "end two"]);
    expect(admitted).toEqual(triggers.map(({ key }) => key));
  });

  test("a stop reaches the running job, and its own job returns having done nothing", async () => {
    const { repo, job, say, front } = project();
    const issue = repo.createIssue();
    const held = gate();
    const heard = [];
    const attend = runs(async (_, { inbox }) => {
      inbox.watch(async () => heard.push(...(await inbox.pending()).map(({ intent }) => intent)));
      await held.wait();
    });
    const running = job(say(issue, "/agent work"), { attend });
    await held.reached();
    await until(() => front.statuses.slice(-4).every((status) => status === 304));

    const unused = vi.fn();
    const stopped = await job(say(issue, "/agent stop"), { attend: unused, admit: unused });
    expect(heard).toEqual(["stop"]);
    expect(unused).not.toHaveBeenCalled();
    expect(stopped.before).toBe(stopped.entries.length);
    held.open();
    expect(tasks(await running)).toEqual(["work"]);
  });

  test("a silent holder is replaced, even by a re-run of its own job, and can write no more", async () => {
    const { repo, job, say, tip } = project();
    const issue = repo.createIssue();
    const trigger = say(issue, "/agent work");
    const held = gate();
    const seen = {};
    const attend = runs(async (session, lease) => {
      await held.wait();
      seen.error = await session.record({ type: "run.ended", outcome: { kind: "failed", reason: "" } }).catch(String);
      seen.aborted = lease.signal.aborted;
    });
    const silent = job(trigger, { attend, pace: { heartbeatMs: 600_000, pollMs: 600_000 } });
    await held.reached();

    const { entries, before } = await job(trigger, { pace: { staleMs: 200 } });
    expect([before, ...entries.map(({ type }) => type)]).toEqual([1, "run.started", "run.closed"]);
    const left = tip(issue);
    held.open();
    await silent;
    expect(seen).toEqual({ error: "Error: Another job has taken over this session.", aborted: true });
    expect(tip(issue)).toBe(left);
  });

  test("a cancelled job saves and releases, and the next one resumes", async () => {
    const { repo, job, say } = project();
    const issue = repo.createIssue();
    const cancel = new AbortController();
    const attend = runs(async (session, lease) => {
      await session.record({ type: "notice", text: "unsaved" });
      cancel.abort();
      lease.signal.throwIfAborted();
    });
    await job(say(issue, "/agent work"), { attend, signal: cancel.signal });
    const { entries } = await job(say(issue, "/agent help"));
    expect(entries.map(({ type }) => type)).toEqual(["run.started", "notice", "run.closed"]);
  });

  test.each([false, true])("a failed push is made good (it arrived: %s)", async (afterWrite) => {
    const { repo, hub, job, say } = project();
    const issue = repo.createIssue();
    hub.failNext("git push", 502, { afterWrite });
    const attend = runs(async (session) => {
      hub.failNext("git push", 502, { afterWrite });
      await session.record({ type: "run.ended", outcome: { kind: "finished", summary: "" } });
    });
    await job(say(issue, "/agent one"), { attend });
    expect(tasks(await job(say(issue, "/agent two")))).toEqual(["one", "two"]);
  });

  test("an outage is tried again a few times, and then left to the next job", async () => {
    const { repo, job, say } = project();
    const issue = repo.createIssue();
    const attend = vi.fn().mockRejectedValue(new Error("GitHub is down."));
    await expect(job(say(issue, "/agent one"), { attend })).rejects.toThrow("GitHub is down.");
    expect(attend).toHaveBeenCalledTimes(5);
    const flaky = vi.fn(runs()).mockRejectedValueOnce(new Error("GitHub is down."));
    expect(tasks(await job(say(issue, "/agent two"), { attend: flaky }))).toEqual(["one", "two"]);
  });

  test("an approved call is stored before it starts, and other calls wait for the heartbeat", async () => {
    const { repo, job, say, tip } = project();
    const issue = repo.createIssue();
    const pushed = [];
    const attend = runs(async (session) => {
      const ask = { id: "0a1b2c3d", occasion: "root/1/asked", kind: "call", items: [] };
      for (const event of [
        { type: "ask.opened", ask },
        { type: "ask.answered", ask: ask.id, verdict: "approve" },
        { type: "call.started", call: "allowed", writes: true },
        { type: "call.started", call: "asked", writes: true },
      ]) {
        const before = tip(issue);
        await session.record(event);
        pushed.push(tip(issue) !== before);
      }
    });
    await job(say(issue, "/agent work"), { attend, pace: { heartbeatMs: 600_000 } });
    expect(pushed).toEqual([true, true, false, true]);
  });
});

describe("the inbox", () => {
  test("the commands of dropped jobs are picked up from everywhere, under their webhooks' keys", async () => {
    const { repo, job, say, event, admitted } = project();
    const dropped = [event(() => repo.openPullRequest({ body: "/agent description", files: { "a.txt": "a\n" } }))];
    const [pull] = repo.pullRequests();
    dropped.push(
      say(pull, "/agent comment"),
      event(() => pull.review({ body: "/agent summary" })),
      event(() => pull.review({ comments: [{ path: "a.txt", line: 1, body: "/agent inline" }] })),
    );
    const trigger = say(pull, "/agent last");
    const { entries } = await job(trigger);
    expect(entries.flatMap(({ request }) => request ?? [])).toEqual([...dropped, trigger]);

    for (const again of [dropped[1], trigger]) expect(await job(again)).toEqual({ entries, before: entries.length });
    expect(admitted).toHaveLength(5);
  });

  test("what was edited does not count, except the trigger as it was written", async () => {
    const { repo, hub, job, say } = project();
    const pull = repo.openPullRequest({ files: { "a.txt": "a\n" } });
    const comment = pull.comment("Thanks");
    const [inline] = pull.review({ comments: [{ path: "a.txt", line: 1, body: "Nice" }] });
    const trigger = say(pull, "/agent as written");
    hub.advanceClock(2000);
    for (const each of [comment, inline, trigger.origin]) pull.editComment(each, "/agent as edited");
    expect(tasks(await job(trigger))).toEqual(["as written"]);
  });

  test("a new session passes over what came before our last comment, or more than a day ago", async () => {
    const { repo, hub, job, say, client } = project();
    const [quiet, answered] = [repo.createIssue(), repo.createIssue()];
    hub.advanceClock(-25 * 3600_000);
    quiet.comment("/agent yesterday");
    hub.advanceClock(25 * 3600_000);
    expect(tasks(await job(say(quiet, "/agent today")))).toEqual(["today"]);

    answered.comment("/agent answered");
    await client().ensureComment({ thread: answered.number }, { key: "run-1", body: "Done." });
    answered.comment("/agent dropped");
    answered.comment("Another workflow's report", { by: "github-actions[bot]" });
    await job(say(answered, "/agent new"));
    expect(tasks(await job(say(answered, "/agent newer")))).toEqual(["dropped", "new", "newer"]);
  });

  test("a command past the first page, written as the job finishes, is still handled", async () => {
    const { repo, job, say } = project();
    const issue = repo.createIssue();
    for (let count = 0; count < 99; count++) issue.comment("Me too");
    const attend = runs(async (_session, _lease, { text }) => text === "one" && issue.comment("/agent two"));
    expect(tasks(await job(say(issue, "/agent one"), { attend, pace: { pollMs: 600_000 } }))).toEqual(["one", "two"]);
  });

  test("help, a refusal and a closing leave no ref", async () => {
    const { repo, job, say, event, refs } = project();
    const issue = repo.createIssue();
    await job(say(issue, "/agent help"));
    await job(say(issue, "/agent work", { by: "reader" }));
    await job(event(() => issue.close()));
    expect(issue.replies()).toHaveLength(2);
    expect(refs()).toEqual([]);
  });
});

describe("a session's threads", () => {
  test("each closing removes a ref, also when its own job was dropped", async () => {
    const { repo, job, say, event, refs, admitted } = project();
    const issue = repo.createIssue();
    const pull = repo.openPullRequest({ files: { "a.txt": "a" } });
    await job(say(issue, "/agent one"), { attend: runs((_, lease) => lease.follow(pull.number)) });
    const merged = event(() => pull.merge());
    await job(say(issue, "/agent two"));
    expect(admitted).toContain(merged.key);
    expect(refs()).toEqual(["1"]);
    expect(tasks(await job(event(() => issue.close())))).toEqual(["one", "two"]);
    expect(refs()).toEqual([]);
  });

  test("a task on a closed thread is not stopped by the closing, and a re-run does not repeat it", async () => {
    const { repo, job, say, refs, client } = project();
    const issue = repo.createIssue();
    issue.close();
    const trigger = say(issue, "/agent late");
    const waiting = [];
    const attend = runs(async (_, { inbox }) => {
      waiting.push(await inbox.pending());
      await client().ensureComment({ thread: issue.number }, { key: "run-1", body: "Done." });
    });
    await job(trigger, { attend });
    await job(trigger, { attend });
    expect(waiting).toEqual([[]]);
    expect(refs()).toEqual([]);
  });

  test("the closing's own job takes the closing before a task of the same second", async () => {
    const { repo, job, say, event, admitted } = project();
    const issue = repo.createIssue();
    await job(say(issue, "/agent one"));
    const closing = event(() => issue.close());
    const late = say(issue, "/agent late");
    await job({ ...closing, at: late.at });
    expect(admitted.slice(1)).toEqual([closing.key, late.key]);
  });

  test("a closed thread keeps its ref while a run is parked on it", async () => {
    const { repo, job, say, refs } = project();
    const issue = repo.createIssue();
    issue.close();
    const ask = { id: "0a1b2c3d", occasion: "root/1/asked", kind: "call", items: [] };
    const attend = runs((session) => session.record({ type: "ask.opened", ask }, { type: "run.parked" }));
    await job(say(issue, "/agent late"), { attend });
    expect(refs()).toEqual(["1"]);
  });

  test("a step without a thread is stored only once it has one, and takes none from another session", async () => {
    const { repo, job, say, refs } = project();
    const [taken, holder] = [repo.createIssue(), repo.createIssue()];
    const step = { ...say(repo.createIssue(), "/agent step"), key: "step-1", thread: NO_THREAD };
    step.origin = { kind: "thread", url: "https://example.com/run/1" };
    const admit = (request, sessions) => sessions.post(repo, request);
    expect(tasks(await job(step, { admit }))).toEqual(["step"]);
    expect(refs()).toEqual([]);

    await job(say(taken, "/agent other"));
    const attend = runs(async (_, lease) => {
      for (const { number } of [taken, holder, taken]) await lease.follow(number);
    });
    await job(step, { admit, attend });
    expect(tasks(await job(say(holder, "/agent more")))).toEqual(["step", "more"]);
    expect(tasks(await job(say(taken, "/agent again")))).toEqual(["other", "again"]);
  });
});

test("a triage comment answers only a triage, and a review answers no command", async () => {
  const { repo, job, say, client, admitted } = project();
  const pull = repo.openPullRequest({ files: { "a.txt": "a\n" } });
  const dropped = say(pull, "/agent dropped");
  say(pull, "/agent triage");
  await client().ensureComment({ thread: pull.number }, { key: "triage", body: "Low risk." });
  const comments = [{ path: "a.txt", line: 1, body: "Wrong.\n\n<!-- countersign:finding-1 -->" }];
  await client().ensureReview(pull.number, { key: "review-1", commit: pull.head, body: "One finding.", comments });
  const trigger = say(pull, "/agent new");
  await job(trigger);
  expect(admitted).toEqual([dropped.key, trigger.key]);
});
