import { expect, test } from "vitest";
import { joinLayers } from "../../src/config/layer.ts";
import { parseOperator } from "../../src/config/load.ts";
import { automationOf } from "../../src/config/resolve.ts";
import { parseEvent } from "../../src/github/events/parse.ts";

const user = { login: "reader", id: 7, type: "User" };
const repository = { id: 3, full_name: "acme/shop" };
const pull = (action, more = {}) => ({
  action,
  pull_request: { number: 1, user, head: { sha: "abc", ref: "fix" }, ...more },
});
const review = (state, ref, body = "") => ({
  ...pull("submitted", { head: { ref } }),
  review: { id: 5, state, body, user },
});
const failed = { conclusion: "failure", head_sha: "abc", head_branch: "agent/issue-9", pull_requests: [{ number: 1 }] };
const completed = (name, more = {}) => [name, { action: "completed", [name]: { ...failed, ...more } }];
const [TRIAGE, REVIEW, REPAIR] = ["triage", "review", "repair"].map((kind) => `auto-${kind}-3-1-abc`);

test.each([
  ["pull_request", pull("opened"), [TRIAGE, REVIEW]],
  ["pull_request", pull("reopened"), [TRIAGE, REVIEW]],
  ["pull_request", pull("ready_for_review"), [TRIAGE, REVIEW]],
  ["pull_request", pull("synchronize"), [REVIEW]],
  ["pull_request", pull("opened", { body: "/agent fix it" }), ["thread-3-1", TRIAGE, REVIEW]],
  ["pull_request", pull("reopened", { body: "/agent fix it" }), [TRIAGE, REVIEW]],
  ["pull_request", pull("opened", { body: "/agent fix it", draft: true }), ["thread-3-1"]],
  ["pull_request", pull("opened", { draft: true }), []],
  ["pull_request", pull("opened", { user: { login: "updater[bot]" } }), [REVIEW]],
  ["pull_request", pull("opened", { user: { login: "countersign[bot]" } }), []],
  ["issues", { action: "opened", issue: { number: 1, user } }, ["auto-triage-3-1"]],
  ["pull_request_review", review("changes_requested", "agent/issue-9"), ["feedback-5"]],
  ["pull_request_review", review("changes_requested", "agent/issue-9", "/agent plan it"), ["review-5"]],
  ["pull_request_review", review("changes_requested", "fix"), []],
  ["pull_request_review", review("commented", "agent/issue-9"), []],
  [...completed("check_suite"), [REPAIR]],
  [...completed("workflow_run", { conclusion: "timed_out" }), [REPAIR]],
  [...completed("workflow_run", { conclusion: "cancelled" }), []],
  [...completed("workflow_run", { name: "Countersign" }), []],
  [...completed("check_suite", { app: { slug: "countersign" } }), []],
  [...completed("check_suite", { head_branch: "fix" }), []],
  [...completed("check_suite", { pull_requests: [] }), []],
])("%s makes its requests (%#)", (name, payload, keys) => {
  const { request, also = [] } = parseEvent(name, { repository, ...payload }, { slug: "countersign" });
  expect((request ? [request, ...also] : []).map(({ key }) => key)).toEqual(keys);
});

const layer = (text) => parseOperator({ file: { path: "agent.yml", bytes: Buffer.from(text) } });

test.each([
  [["triage: { issues: true }", "triage: false"], { triage: { pulls: false, issues: false } }],
  [["triage: false", "triage: { labels: Bug }"], { triage: { pulls: false, labels: ["Bug"] } }],
  [["triage: false", 'triage: "True"'], { triage: { pulls: true, issues: false } }],
  [
    ["limits: { budget: { usd: 1 } }\ntriage: { budget: { steps: 3 } }", "triage: { budget: { usd: 9 } }"],
    { triage: { budget: { usd: 1, steps: 3, minutes: 5 } } },
  ],
  [['review: { authors: ["Updater[bot]", "@Reader"] }'], { review: { authors: ["@updater[bot]", "@reader"] } }],
])("%j is resolved", (texts, expected) => expect(automationOf(joinLayers(texts.map(layer)))).toMatchObject(expected));

test.each([
  ["triage: sometimes", "Write false, or a map"],
  ["triage: { label: bug }", 'Did you mean "labels"?'],
  ["review: { authors: reader }", '"@user"'],
  ["repair: { attempts: 0 }", "above 0"],
])("%s is refused", (text, message) => expect(() => layer(text)).toThrow(message));
