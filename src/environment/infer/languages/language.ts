import type { Toolchain } from "../../../config/schema/environment.ts";
import type { Variables } from "../plan.ts";
import type { Repository } from "../repository.ts";

/** A folder with a manifest, and how such a project is usually installed and tested. Commands run in that folder. */
export interface Project {
  readonly language: Toolchain;
  readonly folder: string;
  /** The file that gave it away. */
  readonly source: string;
  readonly install: readonly string[];
  readonly build?: readonly string[];
  readonly test: readonly string[];
  /** Its tests for a `setup` that was written by hand, and may have installed no package manager. */
  readonly plainTest?: readonly string[];
  /** Whether it installs the projects in the folders below it. */
  readonly workspace?: boolean;
  /** The version or range that its manifest names. */
  readonly version?: string;
  /** The programs that its commands need, and the version that it asks for of each. */
  readonly managers?: Readonly<Record<string, string>>;
  readonly variables?: Variables;
}

export interface Language {
  readonly manifest: RegExp;
  readonly versionFiles: readonly string[];
  /** The programs that come with the language, or are installed with it. */
  readonly programs: RegExp;
  /** Whether its checks fetch what they lack. CI then needs no install, but a sandbox does. */
  readonly fetchesLate?: boolean;
  read(repository: Repository, folder: string): Promise<Omit<Project, "language" | "folder">>;
  /** The commands that come before these installs, given the programs in use and the versions that are asked for. */
  bootstrap?(
    managers: ReadonlyMap<string, string>,
    installs: readonly string[],
  ): { commands: string[]; variables?: Variables };
}
