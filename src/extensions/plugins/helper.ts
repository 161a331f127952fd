import { z } from "zod";
import type * as Api from "./api.d.ts";

export const tool: typeof Api.tool = Object.assign(<Definition>(definition: Definition) => definition, { schema: z });
