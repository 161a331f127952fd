import { z } from "zod";
import { react } from "../issues.ts";
import { REACTIONS, reactionJson } from "../json/issues.ts";
import { inRepository, page, type RepositoryCall, type Routes } from "../rest.ts";
import type { Post, Thread } from "../state.ts";
import { commentOf, issueOf, reviewCommentOf } from "./find.ts";

const newReaction = z.object({ content: z.enum(REACTIONS) });

/** A review's own body takes no reactions over REST. */
export const reactionRoutes: Routes = {
  ...reactionsOn("issues/{issue_number}", (call) => ({ thread: issueOf(call), post: issueOf(call) })),
  ...reactionsOn("issues/comments/{comment_id}", commentOf),
  ...reactionsOn("pulls/comments/{comment_id}", reviewCommentOf),
};

function reactionsOn(subject: string, find: (call: RepositoryCall) => { thread: Thread; post: Post }): Routes {
  const path = `/repos/{owner}/{repo}/${subject}/reactions`;
  return {
    [`GET ${path}`]: inRepository((call) =>
      page(call, find(call).post.reactions, (each) => reactionJson(call.hub, each)),
    ),
    [`POST ${path}`]: inRepository((call) => {
      const { thread, post } = find(call);
      const before = post.reactions.length;
      const reaction = react(call.hub, thread, post, call.token.account, call.body(newReaction).content);
      return { status: post.reactions.length > before ? 201 : 200, json: reactionJson(call.hub, reaction) };
    }),
  };
}
