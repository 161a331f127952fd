import { OffloadError, offload } from "../session/offload.ts";
import { ToolError } from "./tool.ts";

/** As `offload`, but what goes wrong in the thread is the model's to deal with. */
export const offloadForTool: typeof offload = (named, characters, ...args) =>
  offload(named, characters, ...args).catch((cause) => {
    throw cause instanceof OffloadError ? new ToolError(cause.message, { cause }) : cause;
  });
