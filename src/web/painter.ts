import { type Block, FRAMES } from "../transcript/html/blocks.ts";
import { fill } from "./dom.ts";

/** Gives the function that brings `container` up to date with the blocks that have changed. */
export function painter(root: Block, container: Element): () => void {
  const elements = new WeakMap<Block, HTMLElement>();

  function elementOf(block: Block): HTMLElement {
    const known = elements.get(block);
    if (known) return known;
    const [outer, own] = FRAMES[block.kind];
    const element = document.createElement(outer);
    element.className = block.kind;
    element.append(document.createElement(own));
    (block.parent ? elementOf(block.parent) : container).append(element);
    elements.set(block, element);
    return element;
  }

  return () => {
    for (const block of root.changed) {
      if (block.parent?.children.has(block) === false) elements.get(block)?.remove();
      else fill(elementOf(block).firstElementChild as Element, block.draw());
    }
    root.changed.clear();
  };
}
