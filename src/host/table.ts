import type { Method } from "../sandbox/protocol/methods.ts";
import type { Handlers } from "./handlers.ts";
import { processHandlers } from "./process.ts";

export const handlers: Partial<Handlers<Method>> = { ...processHandlers };
