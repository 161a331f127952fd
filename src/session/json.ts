/** Gives nothing for text that is not JSON, such as a model's arguments or a torn line. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
