import { z } from "zod";
import { appJson, installationJson } from "../json/accounts.ts";
import { page, type Routes } from "../rest.ts";
import { appAccount, found, type Permissions, Refusal, timestamp } from "../state.ts";
import { allows, authenticate, authenticateApp, issueToken } from "../tokens.ts";

const narrowing = z.object({
  repositories: z.array(z.string()).default([]),
  repository_ids: z.array(z.number()).default([]),
  permissions: z.record(z.string(), z.enum(["read", "write"])).optional(),
});

export const appRoutes: Routes = {
  "GET /app": async ({ hub, credential }) => {
    await authenticateApp(hub, credential);
    return { json: appJson(hub) };
  },

  "GET /app/installations": async (call) => {
    await authenticateApp(call.hub, call.credential);
    return page(call, call.hub.installations, (installation) => installationJson(call.hub, installation));
  },

  "POST /app/installations/{installation_id}/access_tokens": async ({ hub, credential, params, body }) => {
    await authenticateApp(hub, credential);
    const installation = found(hub.installations.find(({ id }) => id === Number(params.installation_id)));
    const wanted = body(narrowing);
    const installed = hub.repositories.filter((repository) => repository.installation === installation);
    const chosen = [
      ...wanted.repositories.map((name) => installed.find((repository) => repository.name === name)),
      ...wanted.repository_ids.map((id) => installed.find((repository) => repository.id === id)),
    ];
    if (chosen.includes(undefined)) {
      const why = "does not exist or is not accessible to the parent installation";
      throw new Refusal(422, `There is at least one repository that ${why}.`);
    }
    const asked = wanted.permissions ?? installation.permissions;
    if (Object.entries(asked).some(([name, level]) => !allows(installation.permissions, name, level))) {
      throw new Refusal(422, "The permissions requested are not granted to this installation.");
    }
    const permissions: Permissions = { metadata: "read", ...asked };
    const { token, expiresAt } = issueToken(hub, {
      account: appAccount(hub),
      permissions,
      reaches: (each) => (chosen.length > 0 ? chosen.includes(each) : each.installation === installation),
    });
    const repository_selection = chosen.length > 0 ? "selected" : "all";
    return { status: 201, json: { token, expires_at: timestamp(expiresAt), permissions, repository_selection } };
  },

  "DELETE /installation/token": ({ hub, credential = "" }) => {
    authenticate(hub, credential);
    hub.tokens.delete(credential);
    return { status: 204 };
  },
};
