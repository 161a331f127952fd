import { interruption } from "../src/cli/signals.ts";
import { runAction } from "./action.ts";

process.exitCode = await runAction(process.env, {
  signal: interruption(),
  write: (text) => process.stdout.write(text),
});
