// Maven and Gradle ignore the variables for proxies and certificates, and take their home from the list of users.
// JAVA_TOOL_OPTIONS would reach them, but also every JVM that a test starts, which then announces it on stderr.
import { createHash } from "node:crypto";
import { join } from "node:path";
import type { ToolSettings } from "../sandbox/protocol/wire.ts";

/** Java's well-known default. It guards nothing here, since a trust store holds no key. */
const STORE_PASSWORD = "changeit";

interface Way {
  readonly port: number;
  readonly direct: readonly string[];
  /** Every root to trust, as PEM. Absent where the JVM's own will do. */
  readonly roots: string | undefined;
}

export function jvmSettings(
  home: string,
  { port, direct, roots }: Way,
): Pick<ToolSettings, "variables"> & { files: Record<string, string | Buffer> } {
  const store = ".ca-bundle.jks";
  const properties = Object.entries({
    "http.proxyHost": "127.0.0.1",
    "http.proxyPort": port,
    "https.proxyHost": "127.0.0.1",
    "https.proxyPort": port,
    "http.nonProxyHosts": direct.join("|"),
    ...(roots && {
      "javax.net.ssl.trustStore": join(home, store),
      "javax.net.ssl.trustStorePassword": STORE_PASSWORD,
    }),
  }).map(([name, value]) => `${name}=${value}`);
  const forMaven = [
    ...properties,
    `user.home=${home}`,
    "aether.connector.http.useSystemProperties=true",
    "aether.transport.apache.useSystemProperties=true",
    // Maven 3.9 would warn of that setting for each download, and bury what the build has to say.
    "org.slf4j.simpleLogger.log.org.eclipse.aether.transport.http.HttpTransporter=error",
  ];
  const forGradle = properties.map((line) => `systemProp.${line}`);
  return {
    files: {
      // Files, since a project often sets MAVEN_OPTS and GRADLE_OPTS for itself. The wrappers read them too.
      ".mavenrc": `MAVEN_OPTS="$MAVEN_OPTS ${forMaven.map((line) => `-D${line}`).join(" ")}"\n`,
      ".gradle/gradle.properties": `${forGradle.join("\n")}\n`,
      ...(roots && { [store]: trustStore(roots) }),
    },
    variables: { MAVEN_USER_HOME: join(home, ".m2") },
  };
}

/** In the JKS format, which every JVM reads. keytool would take a second for each certificate, and may come later. */
function trustStore(pem: string): Buffer {
  const number = (value: number, bytes = 4): Buffer => Buffer.from(value.toString(16).padStart(2 * bytes, "0"), "hex");
  const sized = (data: Buffer, bytes: number): Buffer[] => [number(data.length, bytes), data];
  const certificates = new Set([...pem.matchAll(/-----BEGIN CERTIFICATE-----([^-]+)/g)].map(([, base64]) => base64));
  const entries = [...certificates].flatMap((base64 = "", index) => [
    number(2), // a trusted certificate
    ...sized(Buffer.from(`root-${index}`), 2),
    number(0, 8), // its date
    ...sized(Buffer.from("X.509"), 2),
    ...sized(Buffer.from(base64, "base64"), 4),
  ]);
  const body = Buffer.concat([number(0xfeedfeed), number(2), number(certificates.size), ...entries]);
  const sum = createHash("sha1").update(Buffer.from(STORE_PASSWORD, "utf16le").swap16()).update("Mighty Aphrodite");
  return Buffer.concat([body, sum.update(body).digest()]);
}
