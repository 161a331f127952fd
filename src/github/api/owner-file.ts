import type { RepositoryRef } from "../types.ts";
import { statusOf, unlessMissing } from "./errors.ts";
import { type Http, openHttp } from "./http.ts";
import type { Pacer } from "./pacer.ts";
import type { ReadTokens } from "./read-tokens.ts";

const REPOSITORY = ".github";
const PATHS = [".github/agent.yml", ".github/agent.yaml", "agent.yml", "agent.yaml"];

/** One version of the configuration file in an owner's `.github` repository. */
export interface OwnerVersion {
  readonly path: string;
  readonly blob: string;
}

export interface OwnerFile extends OwnerVersion {
  readonly bytes: Uint8Array;
}

/**
 * Reads the current file, or the given version. Resolves to nothing where there is none, or the App is not installed on
 * that repository. Any other failure is thrown: the file could hold a deny.
 */
export type OwnerFileReader = (repository: RepositoryRef, version?: OwnerVersion) => Promise<OwnerFile | undefined>;

export function ownerFileReader(
  readToken: ReadTokens,
  apiUrl: string,
  pacerOf: (installation: number) => Pacer | undefined,
): OwnerFileReader {
  return async ({ installation, owner }, version) => {
    if (installation === undefined) return undefined;
    try {
      const token = await readToken(installation, REPOSITORY);
      if (!token) return undefined;
      const http = openHttp(apiUrl, token, { pacer: pacerOf(installation) });
      return await (version ? readVersion(http, owner, version) : readCurrent(http, owner));
    } catch (cause) {
      // The repository may have left the installation since the token was made.
      if (statusOf(cause) === 422 || statusOf(cause) === 404) return undefined;
      throw new Error(
        `The configuration in ${owner}/${REPOSITORY} could not be read: ${(cause as Error).message}. Try again.`,
        { cause },
      );
    }
  };
}

async function readCurrent(http: Http, owner: string): Promise<OwnerFile | undefined> {
  const answers = await Promise.all(
    PATHS.map((path) => http.octokit.rest.repos.getContent({ owner, repo: REPOSITORY, path }).catch(unlessMissing)),
  );
  const index = answers.findIndex(Boolean);
  const [path, file] = [PATHS[index], answers[index]?.data];
  if (!path || !file) return undefined;
  // GitHub leaves the content of a file over 1 MB out, which must not pass for an empty file.
  if (Array.isArray(file) || file.type !== "file" || file.encoding !== "base64") {
    throw new Error(`${path} is not a plain file, or is too large`);
  }
  return { path, blob: file.sha, bytes: Buffer.from(file.content, "base64") };
}

async function readVersion(http: Http, owner: string, version: OwnerVersion): Promise<OwnerFile> {
  const { data } = await http.octokit.rest.git.getBlob({ owner, repo: REPOSITORY, file_sha: version.blob });
  return { ...version, bytes: Buffer.from(data.content, "base64") };
}
