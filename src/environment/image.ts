// Turns a resolved environment into what a sandbox is started with.
import type { Files } from "../config/config.ts";
import type { Egress, Engine, SandboxSpec } from "../sandbox/sandbox.ts";
import type { Environment } from "./environment.ts";

export interface PrepareOptions {
  readonly engine: Engine;
  readonly environment: Environment;
  /** The default branch. */
  readonly files: Files;
  /** The operator's `limits.images`. */
  readonly allowedImages: readonly string[] | undefined;
  /** Takes the place of an inferred image that cannot be had. */
  readonly fallbackImage: string;
  /** A build's only way out. */
  readonly egress: Egress | undefined;
  readonly signal: AbortSignal;
  /** Receives the output of pulls and builds. */
  onOutput?(text: string): void;
}

export interface PreparedEnvironment {
  readonly spec: Pick<SandboxSpec, "image" | "variables" | "services" | "resources">;
  readonly notes: string[];
}

export async function prepareEnvironment({ environment, fallbackImage }: PrepareOptions): Promise<PreparedEnvironment> {
  const { image, variables, services, resources } = environment;
  return {
    spec: { image: typeof image === "string" ? image : fallbackImage, variables, services, resources },
    notes: [],
  };
}
