const PLAIN = "yes|yeah|yep|yup|nope|lgtm|(?:i )?approved?|deny|denied|go ahead|go for it|(?:sounds|looks) good";
/** Any of these can also begin a task, so it counts only as a whole clause. */
const AMBIGUOUS =
  "y|no|ok|okay|sure|fine|always|allow|proceed|continue|carry on|go on|do it|do not|don['’]t|ship it|\\+1";
const FILLER = `please|thanks|then|it|that|this|${PLAIN}|${AMBIGUOUS}`;
const ANSWER = new RegExp(
  String.raw`^[*_"\x60]*(?:please,? )?(?:(?:${PLAIN})\b|(?:${AMBIGUOUS})(?: (?:${FILLER})){0,4} ?(?:[,.!:;*_"\x60]|$)|👍|👎|✅|:[+-]1:)`,
  "iu",
);

/** Whether a text opens as a person's yes or no does. That is never a verdict, but its author may think that it is. */
export function soundsLikeAnswer(text: string): boolean {
  const [opening = ""] = /^[ \t]*[^>\s].{0,100}/m.exec(text) ?? [];
  return ANSWER.test(opening.trim().replace(/\s+/g, " "));
}
