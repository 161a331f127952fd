import { type Content, h, Markup } from "./markup.ts";

/** For each kind of block, its element and the element of its own content. */
export const FRAMES = {
  session: ["div", "div"],
  run: ["section", "header"],
  step: ["article", "div"],
  draft: ["article", "div"],
  call: ["div", "div"],
  subagent: ["details", "summary"],
  event: ["div", "div"],
} as const;

/**
 * A piece of the page: its own content, then the blocks below it. A file draws each block once, at the end.
 * The live page draws those in `changed`, so that an entry costs the same however long the session is.
 */
export class Block {
  readonly kind: keyof typeof FRAMES;
  readonly draw: () => Content;
  readonly parent: Block | undefined;
  readonly children = new Set<Block>();
  /** Shared by the whole tree. A block comes after its parent and its older siblings. */
  readonly changed: Set<Block>;

  constructor(kind: Block["kind"], draw: () => Content, parent?: Block) {
    this.kind = kind;
    this.draw = draw;
    this.parent = parent;
    this.changed = parent?.changed ?? new Set();
    parent?.children.add(this);
    this.touch();
  }

  add(kind: Block["kind"], draw: () => Content): Block {
    return new Block(kind, draw, this);
  }

  touch(): void {
    this.changed.add(this);
  }

  remove(): void {
    this.parent?.children.delete(this);
    this.touch();
  }

  render(): Markup {
    const [outer, own] = FRAMES[this.kind].map((tag) => new Markup(tag));
    const below = [...this.children].map((child) => child.render());
    return h`<${outer} class="${this.kind}"><${own}>${this.draw()}</${own}>${below}</${outer}>`;
  }
}
