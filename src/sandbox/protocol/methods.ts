import type { z } from "zod";
import { type BuildParams, buildResults } from "./build.ts";
import { type ChannelParams, channelResults } from "./channels.ts";
import { type FileParams, fileResults } from "./files.ts";
import { type PortParams, portResults } from "./ports.ts";
import { type ProcessParams, processResults } from "./process.ts";
import { type ProjectParams, projectResults } from "./projects.ts";
import { type SetupParams, setupResults } from "./setup.ts";
import { type SnapshotParams, snapshotResults } from "./snapshots.ts";

/** What the worker can ask of the tool host. The host imports only types from here. */
export type Params = BuildParams &
  ChannelParams &
  PortParams &
  FileParams &
  ProcessParams &
  ProjectParams &
  SetupParams &
  SnapshotParams;
export type Method = keyof Params;

/** Anything in the sandbox could be answering, so every result is parsed. */
export const results = {
  ...buildResults,
  ...channelResults,
  ...fileResults,
  ...portResults,
  ...processResults,
  ...projectResults,
  ...setupResults,
  ...snapshotResults,
} satisfies Record<Method, z.ZodType>;
export type Result<M extends Method> = z.infer<(typeof results)[M]>;
