import { GAP } from "../wildcard.ts";
import { literal, type Word } from "./syntax.ts";

const MAX_FOLDERS = 16;
const MAX_PATH = 4096;
const HOME = /^\$(?:HOME|\{HOME\})(?=\/|$)/;

/** A folder that the shell may be in, or a path as seen from one. */
export interface Place extends Word {
  /** The shell is only there if a `cd` failed, which is ruled out when this folder exists. */
  readonly unless?: string;
}

export const ANYWHERE: Place = { text: "…", template: GAP.text };

/** Follows `cd` through one shell. Where one may fail or be skipped, both folders stay possible. */
export class Folders {
  private here: readonly Place[];
  /** Where the shell is if the present `&&` chain broke off. */
  private fallbacks: readonly Place[] = [];
  private lastJoint = ";";
  private blocks = 0;

  constructor(here: readonly Place[]) {
    this.here = here;
  }

  /** For a subshell, whose moves end with it. */
  fork(): Folders {
    return new Folders(this.here);
  }

  locate(path: Word): Place[] {
    if (HOME.test(path.text) && path.template.startsWith(GAP.text)) {
      return [{ text: path.text.replace(HOME, "~"), template: `~${path.template.slice(1)}` }];
    }
    if (/^(?:\/|~(?:\/|$))/.test(path.template)) return [path];
    if (path.template.startsWith("~"))
      return [{ text: path.text, template: path.template.replace(/^[^/]*/, GAP.text) }];
    const within = (folder: string, rest: string): string => (folder ? `${folder}/${rest}` : rest);
    return this.here.map(({ text, template, unless }) => ({
      text: within(text, path.text),
      template: within(template, path.template),
      unless,
    }));
  }

  enter(target: Word = literal("~")): void {
    const certain = this.lastJoint === ";" && this.blocks === 0;
    const moved = this.locate(target);
    const stayed = this.here.map((folder, index) => ({
      ...folder,
      unless: folder.unless ?? (certain ? (moved[index] ?? moved[0])?.template : undefined),
    }));
    this.fallbacks = bounded([...this.fallbacks, ...stayed]);
    this.here = bounded(/^(?:\||!)/.test(this.lastJoint) ? [...this.here, ...moved] : moved);
  }

  pass(joint: string, afterMove: boolean): void {
    if (/^(?:if|case|do|\{)$/.test(joint)) this.blocks++;
    else if (/^(?:fi|esac|done|\})$/.test(joint)) this.blocks--;
    this.lastJoint = joint;
    const piped = joint === "|" || joint === "|&";
    if (joint === "&&" || (piped && !afterMove)) return;
    const all = [...this.here, ...this.fallbacks];
    // A `cd` in the background or in a pipeline moves only its own subshell.
    this.here = bounded(piped || joint === "&" ? all.map(({ text, template }) => ({ text, template })) : all);
    this.fallbacks = [];
  }
}

function bounded(folders: readonly Place[]): readonly Place[] {
  return folders.length > MAX_FOLDERS || folders.some(({ text }) => text.length > MAX_PATH) ? [ANYWHERE] : folders;
}
