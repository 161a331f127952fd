import { isDeepStrictEqual } from "node:util";
import type { Toolchain } from "../../../config/schema/environment.ts";
import { UNKNOWN } from "../plan.ts";
import { type Data, list, record, text } from "../repository.ts";
import { compareVersions, JAVA_RELEASES } from "../versions.ts";

/** GitHub runs at most 256 legs, counted after `exclude`. */
const MAX_COMBINATIONS = 2048;
const MAX_LEGS = 256;

/** A matrix's legs, by GitHub's rules. One that is made while the workflow runs has one leg, of unknown values. */
export function legsOf(matrix: unknown): Data[] {
  if (typeof matrix === "string") return [{ "*": UNKNOWN }];
  const { include, exclude, ...axes } = record(matrix);
  let legs: Data[] = Object.keys(axes).length > 0 ? [{}] : [];
  for (const [key, values] of Object.entries(axes)) {
    const choices = list(values).slice(0, MAX_LEGS);
    legs = legs
      .slice(0, Math.ceil(MAX_COMBINATIONS / choices.length))
      .flatMap((leg) => choices.map((value) => ({ ...leg, [key]: value })));
  }
  const excluded = list(exclude).slice(0, MAX_LEGS);
  legs = legs.filter((leg) => !excluded.some((pattern) => matches(leg, pattern))).slice(0, MAX_LEGS);

  const added: Data[] = [];
  for (const entry of list(include).slice(0, MAX_LEGS)) {
    const extra = typeof entry === "string" ? { "*": UNKNOWN } : record(entry);
    const fits = (leg: Data): boolean =>
      Object.keys(axes).every((key) => !(key in extra) || isDeepStrictEqual(leg[key], extra[key]));
    if (!legs.some(fits)) added.push(extra);
    legs = legs.map((leg) => (fits(leg) ? { ...leg, ...extra } : leg));
  }
  return legs.length + added.length > 0 ? [...legs, ...added] : [{}];
}

function matches(value: unknown, pattern: unknown): boolean {
  if (typeof pattern !== "object" || pattern === null) return text(value) === text(pattern);
  return Object.entries(pattern).every(([key, inner]) => matches((value as Data | undefined)?.[key], inner));
}

const SHARES =
  /shard|chunk|split|partition|group|suite|package|module|project|workspace|service|crate|^apps?$|dir(?:ectory)?$|folder|path/i;

/** Whether two legs differ only in which part of the tests they run. */
export function isOtherShare(leg: Data, other: Data): boolean {
  const differing = Object.keys({ ...leg, ...other }).filter((key) => !isDeepStrictEqual(leg[key], other[key]));
  return differing.length > 0 && differing.every((key) => SHARES.test(key) && !/manager|version/i.test(key));
}

const UNUSUAL =
  /nightly|beta|alpha|canary|\brc\b|-ea\b|\bdev|\bhead\b|\btip\b|\bnext\b|pre-?release|pypy|graal|jruby|truffle|\d\.\d+t\b|\bmin|lowest|oldest|msrv|pinned|\barm|aarch|musl|i[56]86|s390|powerpc|ppc|riscv|wasm|android|bsd|cross|experimental|\b386\b|x86\b(?!_)/i;

const AXES: readonly (readonly [Toolchain, RegExp])[] = [
  ["node", /node/i],
  ["python", /^py|python/i],
  ["go", /^go/i],
  ["rust", /rust|toolchain/i],
  ["java", /java|jdk/i],
  ["ruby", /ruby/i],
];

/** The most ordinary leg comes first: a stable toolchain, at the version that is preferred or the nearest below it. */
export function ordinaryFirst(legs: readonly Data[], preferred: Readonly<Record<Toolchain, string>>): Data[] {
  const scalars = (value: unknown, key: string): [string, string][] =>
    typeof value === "object" && value !== null
      ? Object.entries(value).flatMap(([name, inner]) => scalars(inner, name))
      : [[key, text(value)]];

  const ranked = legs.map((leg) => {
    const entries = scalars(leg, "");
    const oddness = entries.filter(([key, value]) => UNUSUAL.test(value === "true" ? key : value)).length;
    const [version = "", wanted = ""] = entries.flatMap(([key, value]) => {
      const language = AXES.find(([, pattern]) => pattern.test(key))?.[0];
      const number = value === "stable" ? "999" : /^v?(\d+(?:\.\d+)?)/.exec(value)?.[1];
      if (!language || !number) return [];
      const isShortLived =
        language === "node"
          ? Number.parseInt(number, 10) % 2 === 1
          : language === "java" && !JAVA_RELEASES.includes(number);
      return isShortLived ? [] : [number, preferred[language] === "1" ? "999" : `${preferred[language]}.999`];
    });
    const group = version === "" ? 2 : compareVersions(version, wanted) > 0 ? 1 : 0;
    return { leg, oddness, group, version };
  });
  ranked.sort(
    (a, b) =>
      a.oddness - b.oddness || a.group - b.group || compareVersions(a.version, b.version) * (a.group === 0 ? -1 : 1),
  );
  return ranked.map(({ leg }) => leg);
}
