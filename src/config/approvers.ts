// An approver is a role, `@user` or `@org/team`. Where two layers list them, it can be several, all of which must hold.

const AND = " & ";
/** Each has all the rights of those before it. */
const ROLES = ["write", "maintain", "admin"];

function conditionsOf(approver: string): string[] {
  return approver.split(AND);
}

/** Whether everyone whom `approver` names is known to be on the list. */
export function isAmong(approver: string, list: readonly string[]): boolean {
  const met = conditionsOf(approver);
  return list.some((entry) => conditionsOf(entry).every((needed) => met.some((each) => implies(each, needed))));
}

/** The people who are on both lists. */
export function bothApprovers(first: readonly string[], second: readonly string[]): string[] {
  const whole = [
    ...first.filter((entry) => isAmong(entry, second)),
    ...second.filter((entry) => isAmong(entry, first)),
  ];
  const rest = (list: readonly string[]): string[] => list.filter((entry) => !whole.includes(entry));
  const others = rest(second);
  const pairs = rest(first).flatMap((one) =>
    others.flatMap((other) => {
      const conditions = [...new Set([...conditionsOf(one), other])];
      return conditions.filter((each) => /^@[^/]+$/.test(each)).length > 1 ? [] : conditions.join(AND);
    }),
  );
  return [...new Set([...whole, ...pairs])];
}

/** Every approver needs write access, so anything implies that. */
function implies(met: string, needed: string): boolean {
  if (met === needed || needed === "write") return true;
  return ROLES.includes(needed) && ROLES.indexOf(met) > ROLES.indexOf(needed);
}
