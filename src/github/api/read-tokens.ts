import { statusOf } from "./errors.ts";
import { type Http, REPEATABLE, type TokenSource } from "./http.ts";
import { tokenCache } from "./tokens.ts";

/** Resolves to nothing where the repository does not exist, or is not part of the installation. */
export type ReadTokens = (installation: number, name: string) => Promise<TokenSource | undefined>;

/** `app` signs as the App. Each token reads the files of one repository, and does nothing else. */
export function readTokens(app: Http): ReadTokens {
  const cached = tokenCache();
  return async (installation_id, name) => {
    const token = cached(`${installation_id}/${name}`, async () => {
      const narrowed = { repositories: [name], permissions: { contents: "read" as const } };
      const request = { installation_id, ...narrowed, ...REPEATABLE };
      return (await app.octokit.rest.apps.createInstallationAccessToken(request)).data;
    });
    try {
      await token();
      return token;
    } catch (error) {
      if (statusOf(error) === 422 || statusOf(error) === 404) return undefined;
      throw error;
    }
  };
}
