/** Prompts and tool descriptions are Markdown files, which the build inlines as text. */
declare module "*.md?raw" {
  const text: string;
  export default text;
}

/** So is the style sheet of an HTML transcript. */
declare module "*.css?raw" {
  const text: string;
  export default text;
}

declare module "*.tsv?raw" {
  const text: string;
  export default text;
}
