import { z } from "zod";

export interface PortParams {
  /** The TCP ports that something other than the tool host listens on. */
  "ports.listening": Record<string, never>;
  /** Leads one port on localhost to another. */
  "ports.forward": { from: number; to: number };
}

export const portResults = {
  "ports.listening": z.array(z.int()),
  "ports.forward": z.null(),
};
