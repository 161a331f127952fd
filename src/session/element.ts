const OUR_TAGS =
  /<(?=[\s/]{0,8}(?:request|issue|pull-request|comment|diff|hunk|changed-files|failed-check|environment|web-page|search-results)(?![\w-]))/gi;

/** Quoted text cannot close its element or open one of ours, so a stranger cannot pose as a maintainer. */
export function element(
  tag: string,
  attributes: Record<string, string | number | false | undefined>,
  text: string,
): string {
  const written = Object.entries(attributes)
    .filter(([, value]) => value)
    .map(
      ([name, value]) => ` ${name}=${JSON.stringify(String(value)).replaceAll("<", "&lt;").replaceAll(">", "&gt;")}`,
    );
  return `<${tag}${written.join("")}>\n${text.trim().replaceAll(OUR_TAGS, "&lt;")}\n</${tag}>`;
}
