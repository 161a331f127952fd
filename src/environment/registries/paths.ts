import { unescape as percentDecode } from "node:querystring";

/**
 * The parts of a path, decoded as a server would. Undefined if a server could take it for another path, as with a dot
 * segment behind an encoded slash, Tomcat's `..;`, or a second layer of encoding. Only the last part may be empty.
 */
export function plainSegments(path: string): string[] | undefined {
  const decoded = percentDecode(path);
  const segments = decoded.split("/");
  const isPlain = (segment: string, index: number): boolean =>
    segment === "" ? index === segments.length - 1 : /^[\w@+~!=,.-]+$/.test(segment) && !/^\.+$/.test(segment);
  return segments.every(isPlain) ? segments : undefined;
}
