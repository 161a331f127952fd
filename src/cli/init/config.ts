import { Document, isMap, isScalar } from "yaml";
import type { Recipe } from "../../config/schema/environment.ts";
import type { Inference } from "../../environment/environment.ts";
import { TRIGGER_LABEL } from "./workflow.ts";

const PURPOSES: Readonly<Record<Exclude<keyof Recipe, "resources">, string>> = {
  image: "The sandbox's image.",
  toolchains: "More languages for that image.",
  packages: "The system's packages.",
  variables: "Variables for every command.",
  services: "Containers on the sandbox's localhost.",
  setup: "Runs before the agent starts, with the network, and not as root.",
  start: "Runs in every sandbox, after setup.",
  verify: "How a change is checked.",
};

/** Writes down what was inferred, each part with its source. */
export function renderConfig({ parts }: Inference): string {
  const found = (Object.keys(PURPOSES) as (keyof typeof PURPOSES)[]).flatMap((key) => {
    const part = parts[key];
    return part ? [{ key, value: part.value as unknown, comment: `${PURPOSES[key]} From ${part.source}.` }] : [];
  });
  const entries = [
    ...found,
    {
      key: "triggers",
      value: { label: TRIGGER_LABEL },
      comment: "This label hands an issue or a pull request to the agent.",
    },
  ];

  const document = new Document(Object.fromEntries(entries.map(({ key, value }) => [key, value])), {
    aliasDuplicateObjects: false,
  });
  document.commentBefore = [
    " Countersign reads this file from the default branch. `countersign config check` tests it.",
    " A part of the environment that is left out here is inferred anew for each run.",
  ].join("\n");
  for (const [index, { key }] of (isMap(document.contents) ? document.contents.items : []).entries()) {
    if (isScalar(key)) Object.assign(key, { commentBefore: ` ${entries[index]?.comment}`, spaceBefore: index > 0 });
  }
  return document.toString({ lineWidth: 0 });
}
