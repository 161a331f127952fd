// Two conversations, and the way to hold one again and again until an outage has begun at each of its calls.
import { setTimeout } from "node:timers/promises";
import { expect } from "vitest";
import { calls, reports, runs } from "../../src/demo/model/steps.ts";
import { askIds, policy } from "../support/asks.ts";
import { play } from "../support/scenario.ts";
import { gitmodules, LFS_RULE, tipOf } from "../support/submodules.ts";
import { scriptOutages } from "./outages.ts";

export const isLong = process.env.CRASH_TEST === "long";
export const isShort = !process.env.CRASH_TEST;
/** Only to catch a hang: a test holds dozens of runs. */
export const timeout = 3_600_000;

const edit = calls("edit", { filePath: "greeting.txt", oldString: "helo", newString: "hello" });

/** This model never makes up for lost work, so whatever an outage costs shows in the commit. */
function follow(model, script) {
  model.always(({ messages }) => script[messages.filter(({ role }) => role === "assistant").length] ?? script.at(-1));
}

/** An edit, a command that asks and parks, and a new pull request. */
export const fromAnIssue = {
  files: { "greeting.txt": "helo\n", ...policy({ permission: { bash: { "tee *": "ask" } } }).files },
  async hold({ issue, model, settle }, begin) {
    const end = begin();
    follow(model, [edit, runs("echo built | tee -a built.txt"), reports("Fix the greeting")]);
    issue.comment("/agent fix the greeting");
    await settle();
    const parked = issue.replies()[0]?.split("\n")[0];
    issue.comment(`/agent approve ${askIds(issue.replies())[0]}`);
    await settle();
    end();
    return { parked, comments: issue.replies() };
  },
  expected: /Waiting for an answer.*Done\.\*\* Pushed.*approved by maintainer.*built/s,
};

/** A review of our own pull request, in a repository with a submodule, LFS content and checks. */
export const fromAReview = {
  files: { ...LFS_RULE, ...policy({ verify: "grep -q hello greeting.txt && grep -q one data.bin lib/v" }).files },
  async hold({ github, repo, model, settle }, begin) {
    github.webhooks.hold();
    const lib = github.createRepository({ owner: repo.owner, name: "lib", files: { v: "one\n" } });
    repo.push({
      ".gitmodules": gitmodules({ lib: "../lib.git" }),
      lib: tipOf(lib),
      "data.bin": repo.storeLfs("one\n"),
    });
    const by = `${github.app.slug}[bot]`;
    const pull = repo.openPullRequest({ branch: "agent/issue-1", by, files: { "greeting.txt": "helo\n" } });
    pull.review({ comments: [{ path: "greeting.txt", line: 1, body: "A typo." }] });
    github.webhooks.release(() => []);
    // Those steps block, so a connection that has timed out meanwhile must be let close.
    await setTimeout(20);
    const end = begin();
    follow(model, [
      calls("github_read", { number: 1 }),
      edit,
      runs("cat lib/v >>data.bin"),
      reports("Fix the greeting"),
    ]);
    pull.comment("/agent see to the review");
    await settle();
    end();
    const read = model.requests.at(-1)?.text.includes("The greeting is wrong.");
    return { comments: pull.replies(), read, data: repo.lfsFile("data.bin", pull.branch)?.toString() };
  },
  expected: /Done\.\*\* Pushed.*Verified.*changes these lines.*"read":true,"data":"one\\none\\n"/s,
};

let owners = 0;

/** Resolves to all that people can see afterwards, without the ids and figures that differ between any two runs. */
export async function hold(conversation, options, reach) {
  let seen: unknown;
  // An installation of its own keeps it clear of the limits on writes.
  await play({ ...options, files: conversation.files, owner: `owner-${++owners}` }, async (scene) => {
    const { repo } = scene;
    const said = await conversation.hold(scene, () => reach(scene));
    const pulls = repo.pullRequests().map(({ title, body, branch }) => ({
      title,
      body,
      files: ["greeting.txt", "built.txt"].map((path) => repo.file(path, branch)),
    }));
    const branches = repo.branches().map((name) => [name, repo.commits(name).map(({ message }) => message)]);
    const checks = repo.checkRuns().map(({ name, conclusion }) => [name, conclusion]);
    const jobs = scene.entrance.jobs?.map(({ exitCode, outputs }) => [exitCode, outputs.outcome]);
    const text = JSON.stringify({ ...said, pulls, branches, checks, jobs })
      .replaceAll(repo.fullName, "own")
      .replace(/lines=\S+/g, "lines=N")
      .replace(/\d{8}-\d{6}-[0-9a-f]{6}/g, "RUN")
      .replace(/\b[0-9a-f]{7,40}\b/g, "ID")
      .replace(/\d[\d,.]* (s|ms|min|tokens)\b/g, "N");
    seen = JSON.parse(text);
  });
  return seen;
}

/**
 * A run counts its failures afresh after each progress, so it takes one outage in each of its stages. The short form
 * takes a stage's calls to one service for the same. `CRASH_TEST=names` takes calls of one name for the same, except
 * before and after the agent's work. Resolves to the calls.
 */
export async function failEveryCall(conversation, options) {
  const done = new Set();
  let struck: Map<string, string> | undefined;
  let counts = new Map();
  let ended = false;
  const reach = scriptOutages(({ service, name, stage }) => {
    const call = `${service}: ${name}`;
    const exact = `${call} after ${stage}`;
    counts.set(exact, (counts.get(exact) ?? 0) + 1);
    ended ||= stage.startsWith("run.ended");
    const named = isLong ? `${exact}, call ${counts.get(exact)}` : `${call}${ended ? " in the delivery" : ""}`;
    const point = isShort ? `${service}: a call after ${stage}` : named;
    if (!struck || struck.has(stage) || done.has(point)) return undefined;
    done.add(point);
    struck.set(stage, exact);
    return 60_000;
  });

  const undisturbed = await hold(conversation, options, reach);
  expect.soft(JSON.stringify(undisturbed)).toMatch(conversation.expected);
  do {
    [struck, counts, ended] = [new Map(), new Map(), false];
    const seen = await hold(conversation, options, reach);
    expect.soft(seen, `after outages at ${[...struck.values()].join("; ")}`).toEqual(undisturbed);
  } while (struck.size > 0);
  return [...done].join("\n");
}
