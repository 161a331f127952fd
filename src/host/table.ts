import type { Method } from "../sandbox/protocol/methods.ts";
import { buildHandlers } from "./build.ts";
import { channelHandlers } from "./channels.ts";
import { fileHandlers } from "./files.ts";
import type { Handlers } from "./handlers.ts";
import { portHandlers } from "./ports.ts";
import { processHandlers } from "./process.ts";
import { projectHandlers } from "./projects.ts";
import { setupHandlers } from "./setup.ts";
import { snapshotHandlers } from "./snapshots.ts";

export const handlers: Handlers<Method> = {
  ...buildHandlers,
  ...channelHandlers,
  ...fileHandlers,
  ...portHandlers,
  ...processHandlers,
  ...projectHandlers,
  ...setupHandlers,
  ...snapshotHandlers,
};
