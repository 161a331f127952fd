import { z } from "zod";
import { addComment, deleteComment, editComment, openIssue, updateThread } from "../issues.ts";
import { commentJson, eventJson, issueJson } from "../json/issues.ts";
import { inRepository, page, type Routes, updatedSince } from "../rest.ts";
import { commentOf, issueOf } from "./find.ts";

export const text = z.object({ body: z.string() });
export const threadUpdate = z
  .strictObject({ title: z.string().min(1), body: z.string(), state: z.enum(["open", "closed"]) })
  .partial();
const newIssue = z.object({
  title: z.string().min(1),
  body: z.string().optional(),
  labels: z.array(z.string()).optional(),
});

export const issueRoutes: Routes = {
  "GET /repos/{owner}/{repo}/issues": inRepository((call) => {
    call.needs("issues");
    const { state = "open" } = call.query;
    const threads = call.repository.threads.filter(({ closedAt }) => state !== (closedAt ? "open" : "closed"));
    return page(call, updatedSince(call, threads).reverse(), (thread) => issueJson(call.hub, thread));
  }),

  "POST /repos/{owner}/{repo}/issues": inRepository(({ hub, repository, token, body, needs }) => {
    needs("issues");
    return { status: 201, json: issueJson(hub, openIssue(hub, repository, token.account, body(newIssue))) };
  }),

  "GET /repos/{owner}/{repo}/issues/{issue_number}": inRepository((call) => ({
    json: issueJson(call.hub, issueOf(call)),
  })),

  "PATCH /repos/{owner}/{repo}/issues/{issue_number}": inRepository((call) => {
    const thread = issueOf(call);
    updateThread(call.hub, thread, call.token.account, call.body(threadUpdate));
    return { json: issueJson(call.hub, thread) };
  }),

  "GET /repos/{owner}/{repo}/issues/{issue_number}/events": inRepository((call) => {
    const thread = issueOf(call);
    return page(call, thread.events, (event) => eventJson(call.hub, thread, event));
  }),

  "GET /repos/{owner}/{repo}/issues/{issue_number}/comments": inRepository((call) => {
    const thread = issueOf(call);
    return page(call, updatedSince(call, thread.comments), (comment) => commentJson(call.hub, thread, comment));
  }),

  "POST /repos/{owner}/{repo}/issues/{issue_number}/comments": inRepository((call) => {
    const thread = issueOf(call);
    const comment = addComment(call.hub, thread, call.token.account, call.body(text).body);
    return { status: 201, json: commentJson(call.hub, thread, comment) };
  }),

  "GET /repos/{owner}/{repo}/issues/comments": inRepository((call) => {
    const all = call.repository.threads.flatMap((thread) =>
      updatedSince(call, thread.comments).map((post) => ({ thread, post })),
    );
    all.sort((a, b) => a.post.id - b.post.id);
    return page(call, all, ({ thread, post }) => commentJson(call.hub, thread, post));
  }),

  "GET /repos/{owner}/{repo}/issues/comments/{comment_id}": inRepository((call) => {
    const { thread, post } = commentOf(call);
    return { json: commentJson(call.hub, thread, post) };
  }),

  "DELETE /repos/{owner}/{repo}/issues/comments/{comment_id}": inRepository((call) => {
    const { thread, post } = commentOf(call);
    deleteComment(call.hub, thread, post, call.token.account);
    return { status: 204 };
  }),

  "PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}": inRepository((call) => {
    const { thread, post } = commentOf(call);
    editComment(call.hub, thread, post, call.token.account, call.body(text).body);
    return { json: commentJson(call.hub, thread, post) };
  }),
};
