/** Prompts and tool descriptions are Markdown files, which the build inlines as text. */
declare module "*.md?raw" {
  const text: string;
  export default text;
}
