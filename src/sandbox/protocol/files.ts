import { z } from "zod";

export interface FileParams {
  /** Where a path really leads, past `..` and symbolic links. The file need not exist. */
  "file.resolve": { path: string };
}

export const fileResults = {
  "file.resolve": z.object({ path: z.string() }),
};
