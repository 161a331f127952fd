import { expect, test } from "vitest";
import { calls, reports, runs } from "../../src/demo/model/steps.ts";
import { askIds, policy } from "../support/asks.ts";
import { openWorld } from "./world.ts";

const TRANSCRIPTS = "agent/transcripts";
const INTERRUPTED = /\*\*Interrupted\*\*\n\n((?:- .*\n)+)\n/;
const permission = { external_directory: "allow", bash: { "*": "allow", "tee *": "ask" } };
/** Only to catch a hang: a test holds one run for each point. */
const timeout = 1_800_000;
const isLong = process.env.CRASH_TEST === "long";
/** Writes that are neither in the journal's events nor on GitHub. Only the long form crashes after them. */
const BOOKKEEPING = /^(inbox|settle|follow|blob)/;

test("a run that crashes at any point publishes the same, or says what it lost", { timeout }, async () => {
  expect(await crashEverywhere()).toEqual(
    expect.arrayContaining([
      "POST /issues/comments/N/reactions",
      "POST /issues/N/comments",
      "PATCH /issues/comments/N",
      "run.parked",
      "process.run",
      "push agent/issue-1",
      "POST /pulls",
      `push ${TRANSCRIPTS}`,
      "run.closed",
    ]),
  );
});

/** Resolves to the names of the points. */
async function crashEverywhere() {
  const world = await openWorld({ "greeting.txt": "helo\n", ...policy({ permission }).files });
  const { github, model, repo } = world;
  const command = `echo built | tee -a built.txt ${world.marks}`;
  const script = [
    calls("edit", { filePath: "greeting.txt", oldString: "helo", newString: "hello" }),
    runs(command),
    reports("Fix the greeting"),
  ];
  /** The file that each call changes, by the call's title. */
  const effects = { "greeting.txt": "greeting.txt", [command]: "built.txt" };
  // This model never makes up for lost work, so whatever a crash costs shows in the commit.
  model.always(({ messages }) => script[messages.filter(({ role }) => role === "assistant").length] ?? script.at(-1));

  const thread = repo.createIssue({ title: "Fix the greeting" });
  const points = await world.pointsOf(thread, "/agent fix the greeting");
  const undisturbed = published(repo, thread);
  expect(undisturbed.files).toMatchObject({ "greeting.txt": "hello\n", "built.txt": "built\n" });
  expect(undisturbed.comments.join()).toMatch(/Done\.\*\* Pushed[\s\S]*approved by maintainer/);
  expect(undisturbed.comments.join()).not.toMatch(INTERRUPTED);

  const losses = new Set();
  for (const [index, point] of points.entries()) {
    if (!isLong && BOOKKEEPING.test(point.name)) continue;
    const check = (value, what) => expect.soft(value, `${what}, after a crash at point ${index + 1}, ${point.name}`);
    point.rewind();
    const unfinished = world.store.entries.findLast(({ type }) => type.startsWith("call."))?.type === "call.started";
    const marked = world.readMarks();
    const asked = model.requests.length;
    await world.work(thread, () => {
      if (askIds(thread.replies()).length === 0) return;
      check(thread.replies()[0], "the status while parked").toContain("Waiting for an answer");
      check(world.readMarks(), "what ran before its approval").toBe("");
    });
    const result = published(repo, thread);
    check(world.warnings.splice(0), "the log").toEqual([]);

    const [lost, ...more] = Object.keys(effects).filter(
      (title) => result.files[effects[title]] !== undisturbed.files[effects[title]],
    );
    check(more, "further losses").toEqual([]);
    if (!lost) {
      check(result, "what is published").toEqual(undisturbed);
      check(world.readMarks(), "the command's runs").toBe("built\n");
      continue;
    }

    losses.add(`${effects[lost]} ${unfinished}`);
    const receipt = thread.replies()[0];
    const words = unfinished ? "its effects are unknown" : "its changes to files were lost";
    for (const text of [receipt, repo.pullRequests()[0]?.body ?? ""]) {
      const lines = text.match(INTERRUPTED)?.[1].trimEnd().split("\n") ?? [];
      check(lines, "what people are told").toEqual([expect.stringContaining(`\`${lost}\``)]);
      check(lines.join(), "what people are told").toContain(words);
    }
    check(model.requests.slice(asked).at(-1)?.text, "what the model is told").toContain(`effects:\n- ${lost}`);
    check(outline(result), "the rest of what is published").toEqual(outline(undisturbed));
    check(world.readMarks(), "the command's runs").toBe(lost === command ? marked : "built\n");
  }

  // Each call was caught both under way and finished but unsaved.
  expect(losses.size).toBe(4);
  github.verify();
  model.verify();
  return points.map(({ name }) => name);
}

/** All that people can see, without the ids and figures that differ between any two runs. */
function published(repo, thread) {
  const steady = (text) =>
    text
      .replace(/lines=\S+/g, "lines=N")
      .replace(/\d{8}-\d{6}-[0-9a-f]{6}/g, "RUN")
      .replace(/\b[0-9a-f]{7,40}\b/g, "ID")
      .replace(/[\d,.]+ (s|ms|min|tokens)\b/g, "N");
  const [pull] = repo.pullRequests();
  const head = pull?.branch ?? repo.defaultBranch;
  const branches = repo.branches();
  const posts = [...thread.comments(), ...(pull?.comments() ?? [])];
  return {
    files: Object.fromEntries(["greeting.txt", "built.txt"].map((path) => [path, repo.file(path, head)])),
    commits: Object.fromEntries(branches.map((name) => [name, repo.commits(name).map((it) => steady(it.message))])),
    transcripts: branches.includes(TRANSCRIPTS) ? repo.paths(TRANSCRIPTS).map(steady) : [],
    pulls: repo.pullRequests().map(({ title, body }) => steady(`${title}\n${body}`)),
    comments: posts.map(({ author, body, reactions }) => steady(`${author} [${reactions}]: ${body}`)),
  };
}

/** What a lost call must leave as it is. */
function outline({ commits, transcripts, pulls, comments }) {
  const firstLines = (texts) => texts.map((text) => text.split("\n")[0]);
  return { commits, transcripts, pulls: firstLines(pulls), comments: firstLines(comments) };
}
