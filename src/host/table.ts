import type { Method } from "../sandbox/protocol/methods.ts";
import { channelHandlers } from "./channels.ts";
import { fileHandlers } from "./files.ts";
import type { Handlers } from "./handlers.ts";
import { processHandlers } from "./process.ts";
import { projectHandlers } from "./projects.ts";
import { setupHandlers } from "./setup.ts";
import { snapshotHandlers } from "./snapshots.ts";

export const handlers: Handlers<Method> = {
  ...channelHandlers,
  ...fileHandlers,
  ...processHandlers,
  ...projectHandlers,
  ...setupHandlers,
  ...snapshotHandlers,
};
