import { readSettings, type Settings } from "../server/settings.ts";
import { type Check, ok } from "./check.ts";

const GROUPS = {
  app: ["APP_ID", "PRIVATE_KEY", "PRIVATE_KEY_PATH", "WEBHOOK_SECRET", "GITHUB_API_URL"],
  servers: ["DATABASE_URL", "REDIS_URL"],
  data: ["COUNTERSIGN_DATA"],
};

/** Reads one group of variables as `serve` does, so that a mistake in another group does not hide this one's. */
export function settingsOf(group: keyof typeof GROUPS, env: NodeJS.ProcessEnv): Settings {
  return readSettings(Object.fromEntries(GROUPS[group].map((name) => [name, env[name]])), "all");
}

/** The variables that no other check reads. */
export function settingsCheck(env: NodeJS.ProcessEnv): Check {
  return {
    name: "settings",
    ifSilent: "Check the environment.",
    async run() {
      const grouped = Object.values(GROUPS).flat();
      const rest = Object.fromEntries(Object.entries(env).filter(([name]) => !grouped.includes(name)));
      const { host, port } = readSettings(rest, "all");
      return ok(`The server is set to listen on ${host}, port ${port}.`);
    },
  };
}
