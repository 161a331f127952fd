import { policyOf } from "../../src/agent/natures.ts";
import { loadConfig, parseOperator } from "../../src/config/load.ts";

/** Files in memory. An object is written as JSON. */
export function filesOf(contents) {
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));
  return {
    read: async (path) => (Object.hasOwn(contents, path) ? Buffer.from(text(contents[path])) : undefined),
    list: async (folder) =>
      Object.keys(contents)
        .filter((path) => !folder || path.startsWith(`${folder}/`))
        .sort(),
  };
}

export const load = (contents, options = {}) => loadConfig({ files: filesOf(contents), ...options });

export const operatorOf = (text, options = {}) =>
  parseOperator({ file: { path: "operator.yml", bytes: Buffer.from(text) }, ...options });

/** The action for each need, written as "permission subject". */
export function verdicts({ config }, needs, agent = "build") {
  const policy = policyOf(config, agent, { sandboxed: true });
  return needs.map((need) => {
    const [permission, ...subject] = need.split(" ");
    return policy.judge({ permission, subject: subject.join(" ") }).action;
  });
}
