import { createVertex } from "@ai-sdk/google-vertex";
import { createVertexAnthropic } from "@ai-sdk/google-vertex/anthropic";
import { type AuthClient, GoogleAuth } from "google-auth-library";
import type { Connection, Target } from "../connection.ts";
import { familyOf } from "../family.ts";
import { firstSetting, ModelSetupError, setting } from "../settings.ts";
import { overGemini } from "./gemini.ts";
import { overMessages } from "./messages.ts";

/** Gemini and Claude on Google Cloud. Only Gemini can be reached with a key. */
export async function connect(target: Target): Promise<Connection> {
  const { name, like, env, apiKey } = target;
  const claude = familyOf(like) === "claude";
  const origin = target.baseURL?.replace(/\/$/, "");
  if (apiKey && !claude) {
    const baseURL = origin && `${origin}/v1/publishers/google`;
    return overGemini(createVertex({ apiKey, baseURL, fetch: target.fetch })(name), like, "vertex");
  }

  const project = firstSetting(env, ["GOOGLE_VERTEX_PROJECT", "GOOGLE_CLOUD_PROJECT"]);
  if (!project) throw new ModelSetupError(`Set GOOGLE_VERTEX_PROJECT to use vertex/${name}.`);
  const location = firstSetting(env, ["GOOGLE_VERTEX_LOCATION", "GOOGLE_CLOUD_LOCATION"]) ?? "global";
  if (!/^[a-z0-9-]+$/.test(location)) {
    throw new ModelSetupError("Set GOOGLE_VERTEX_LOCATION to a location's code, such as global or us-east5.");
  }
  const authClient = await findCredentials(env, project);
  let token: string | undefined;
  const fetch: Target["fetch"] = (input, init) => {
    token = new Headers(init?.headers).get("authorization")?.replace("Bearer ", "");
    return target.fetch(input, init);
  };
  const publisher = claude ? "anthropic/models" : "google";
  const baseURL = origin && `${origin}/v1/projects/${project}/locations/${location}/publishers/${publisher}`;
  const options = { project, location, baseURL, fetch, googleAuthOptions: { authClient } };
  return {
    ...(claude
      ? overMessages(createVertexAnthropic(options)(name), target, "google")
      : overGemini(createVertex(options)(name), like, "vertex")),
    access: `GOOGLE_VERTEX_PROJECT, GOOGLE_VERTEX_LOCATION (${location}) and the credentials' access to it`,
    fetchedSecrets: () => (token ? [token] : []),
  };
}

/** Looks once straight away, so that missing credentials stop start-up rather than the first run. */
async function findCredentials(env: NodeJS.ProcessEnv, projectId: string): Promise<AuthClient> {
  const keyFilename = setting(env, "GOOGLE_APPLICATION_CREDENTIALS");
  const auth = new GoogleAuth({ projectId, keyFilename, scopes: "https://www.googleapis.com/auth/cloud-platform" });
  // The library's error may quote the file, so it is not kept as a cause.
  return auth.getClient().catch(() => {
    throw new ModelSetupError(
      "No usable Google credentials were found. Set GOOGLE_APPLICATION_CREDENTIALS to the path of a credentials " +
        "file, or run `gcloud auth application-default login`, or give this machine a service account.",
    );
  });
}
