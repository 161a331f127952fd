import { z } from "zod";
import { listOf, matching } from "./fields.ts";

const FIX = "Write a file's path, or a list of paths and [path, options] pairs.";
const path = matching(/\S/, FIX);
export const pluginList = listOf(z.union([path, z.tuple([path, z.record(z.string(), z.unknown())])], FIX), FIX);
export type Listed = z.output<typeof pluginList>[number];
