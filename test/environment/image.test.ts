import { createHash, randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import { basename, join } from "node:path";
import { execa } from "execa";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { keepImages } from "../../action/images.ts";
import { DEFAULT_RECIPE, RECIPE_KEYS } from "../../src/config/schema/environment.ts";
import { dockerfileLayer } from "../../src/environment/build/dockerfile.ts";
import { pulledLayer } from "../../src/environment/build/layer.ts";
import { prepareEnvironment } from "../../src/environment/image.ts";
import { imageRefusal } from "../../src/environment/image-names.ts";
import { selectEngine } from "../../src/sandbox/engines.ts";
import { filesOf } from "../config/support.ts";
import { ENGINES, leftoverContainers, TEST_IMAGE } from "../support/engines.ts";
import { writeFiles } from "../support/git.ts";
import { serveLoopback } from "../support/loopback.ts";
import { describeWith } from "../support/needs.ts";
import { emptyFolder, run, startSandbox } from "../support/sandbox.ts";

const MISSING = "localhost/countersign-missing:test";
const DOCKERFILE = { dockerfile: "ci/Dockerfile" };

/** An engine with a data folder of its own. The images that it builds are removed when the test ends. */
async function open(name) {
  const data = emptyFolder();
  const engine = await selectEngine(name, { image: TEST_IMAGE, env: { ...process.env, COUNTERSIGN_DATA: data } });
  const uses = join(data, "images", name);
  const built = () => (existsSync(uses) ? readdirSync(uses) : []).map((tag) => `localhost/countersign-built:${tag}`);
  onTestFinished(
    async () => void (built().length > 0 && (await execa(name, ["rmi", "--force", ...built()], { reject: false }))),
  );
  const label = randomUUID();

  function prepare({ inferred = [], ...parts }, { tree = {}, ...options } = {}) {
    const sources = Object.fromEntries(
      RECIPE_KEYS.map((key) => [key, inferred.includes(key) ? "ci.yml:1" : "agent.yml"]),
    );
    const environment = { ...DEFAULT_RECIPE, image: TEST_IMAGE, ...parts, sources, inferred, skipped: [], notes: [] };
    const usual = { fallbackImage: TEST_IMAGE, scope: label, label, signal: new AbortController().signal };
    return prepareEnvironment({ engine, environment, files: filesOf(tree), ...usual, ...options });
  }
  const say = async (spec, command) =>
    (await run(startSandbox(emptyFolder(), { engine, ...spec }), command)).output.trim();
  return { engine, prepare, say, built, uses, containers: () => leftoverContainers(name, label) };
}

test.each([
  ["node:*", "docker.io/library/node:22", true],
  ["docker.io/library/node:22", "node:22", true],
  ["library/node:*", "docker.io/node:22", true],
  ["node:*", "node", true],
  ["node", "node:latest", true],
  ["node", "node:22", false],
  ["acme/*", "docker.io/acme/ci:1", true],
  ["node:*", "node:5000/any", false],
  ["node:*", "images.example.com/library/node:22", false],
  ["images.example.com/*", "docker.io/images.example.com/ci", false],
  ["**", "localhost/countersign-built:0123", false],
  ["**", "countersign-built:0123", false],
])("limits.images [%s] allows %s: %s", async (pattern, image, allowed) => {
  expect((await imageRefusal([pattern], image)) === undefined).toBe(allowed);
});

test.each([
  ["image", DOCKERFILE, "build ci/Dockerfile"],
  ["packages", ["libpq-dev"], "install libpq-dev"],
  ["services", { db: { image: "postgres:17", variables: {} } }, "run db"],
])("an engine without images says which can give %s", async (key, value, what) => {
  const { prepare } = await open("none");
  const text = new RegExp(`^The engine none cannot ${what} .* docker and podman can`);
  await expect(prepare({ [key]: value })).rejects.toThrow(text);
  const { spec, notes } = await prepare({ [key]: value, toolchains: { go: "1.22" }, inferred: [key] });
  expect(notes).toEqual([expect.stringMatching(text)]);
  expect(spec.services).toBeUndefined();
});

const WHOLE = `\ufeff# syntax=localhost/countersign-missing:frontend
ARG TAG=bookworm
FROM ${MISSING} AS unused
FROM ${TEST_IMAGE.replace(/:.*/, "")}:$TAG AS tools
WORKDIR /made
RUN --mount=type=cache,target=/cache --mount=type=bind,source=version.txt,target=/v \\
    cp /v one.txt && touch /cache/x two.txt other.log && ln -s one.txt link

FROM ${TEST_IMAGE}
ARG TAG
ENV GREETING="say \\"hi\\" for \\$5 \\\\ $TAG" NODE_OPTIONS=--require=/missing.cjs \\
    PATH=/opt/tools:$PATH
COPY --from=tools /made/*.txt /opt/texts/
COPY --from=1 /made /opt/made
RUN echo 'dev:x:1234:1234::/home/dev:/bin/sh' >>/etc/passwd && install -d -o dev -m 700 /home/dev
COPY --chown=dev scripts /opt/tools/
COPY <<END /opt/note
tag "$TAG"
END
USER dev
RUN <<END
echo "$(id -u) $HOME $TAG" > ~/who
echo done > /dev/stderr
END
WORKDIR /workspace
RUN ["touch", "in the image"]
ENTRYPOINT ["false"]
`.replaceAll("\n", "\r\n");

for (const { name, present } of ENGINES.slice(0, 2)) {
  describeWith(name, present, `an image under ${name}`, () => {
    test("is built from a Dockerfile, once, and again when a file that it copies changes", async () => {
      const { prepare, say, containers } = await open(name);
      const tree = {
        "ci/Dockerfile": WHOLE,
        ".dockerignore": "**/*.key\n!scripts/public.key\n",
        "version.txt": "1\n",
        "scripts/hello": "#!/bin/sh\necho hello\n",
        "scripts/private.key": "",
        "scripts/public.key": "",
      };
      let output = "";
      const onOutput = (text) => (output += text);
      const { spec, notes } = await prepare({ image: DOCKERFILE }, { tree, onOutput });
      expect([notes, await containers()]).toEqual([[], []]);
      expect(output).toContain("done\n");

      const look = `printenv GREETING NODE_OPTIONS TAG; hello; cat /opt/note /opt/made/link /home/dev/who
        echo /opt/texts/* /opt/tools/*; stat -c %u /opt/tools/hello; readlink /opt/made/link; ls; env | grep -i proxy=.`;
      expect((await say(spec, look)).split("\n")).toEqual([
        'say "hi" for $5 \\ bookworm',
        "--require=/missing.cjs",
        "hello",
        'tag "bookworm"',
        "1",
        "1234 /home/dev bookworm",
        "/opt/texts/one.txt /opt/texts/two.txt /opt/tools/hello /opt/tools/public.key",
        "1234",
        "one.txt",
      ]);

      output = "";
      const unrelated = { ...tree, "README.md": "new", "scripts/private.key": "new" };
      expect((await prepare({ image: DOCKERFILE }, { tree: unrelated, onOutput })).spec.image).toBe(spec.image);
      expect(output).toBe("");
      if (name === "podman") return;
      const changed = await prepare(
        { image: DOCKERFILE },
        { tree: { ...tree, "scripts/hello": "echo new" }, onOutput },
      );
      expect(await say(changed.spec, "hello")).toBe("new");
      expect(output).not.toContain("--mount");
    }, 240_000);
  });
}

describeWith("docker", ENGINES[0].present, "an image", () => {
  const from = (lines) => ({ "ci/Dockerfile": `FROM ${TEST_IMAGE}\n${lines}\n` });

  test("is built with the gate as its only way out, under limits", async () => {
    const { prepare, say } = await open("docker");
    const { url, port, requests } = await serveLoopback((_, response) => response.end("fetched"));
    const asked = [];
    const egress = { admits: (host) => asked.push(host) && host === "127.0.0.1", private: ["127.0.0.1"] };
    const dockerfile = (lines) => ({
      "ci/Dockerfile": `FROM localhost/countersign-tools:test\nENV no_proxy= NO_PROXY=\n${lines}`,
    });
    const facts = [
      "tail -n +3 /proc/net/dev | cut -d: -f1 | xargs",
      `curl -s --noproxy '*' ${url} || echo closed`,
      "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null || true",
    ];
    const tree = dockerfile(`ADD --chmod=644 ${url}/file.txt /opt/\nRUN (${facts.join("; ")}) >/facts`);
    const resources = { memory: 2 ** 29, cpus: 1, disk: 2 ** 30 };

    const { spec } = await prepare({ image: DOCKERFILE, resources }, { tree, egress });
    expect(await say(spec, "cat /facts /opt/file.txt; grep -rl 127.0.0.1 /etc/apt")).toBe(
      `lo\nclosed\n${2 ** 29}\nfetched`,
    );

    const refused = prepare(
      { image: DOCKERFILE },
      { tree: dockerfile(`ADD http://localhost:${port}/other /`), egress },
    );
    await expect(refused).rejects.toThrow(/ci\/Dockerfile:3 `ADD .* failed.*403/s);
    expect([requests.map((request) => request.url), asked]).toEqual([["/file.txt"], ["127.0.0.1", "localhost"]]);
  });

  test("gets its packages through the gate, and a toolchain from that language's image", async () => {
    const { prepare, say } = await open("docker");
    const folder = emptyFolder();
    const control = "Package: greeting\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: Greets\n";
    writeFiles(folder, { "source/DEBIAN/control": control, "source/opt/greeting": "hello\n" });
    await execa("dpkg-deb", ["--build", "source", "greeting.deb"], { cwd: folder });
    const deb = readFileSync(join(folder, "greeting.deb"));
    const digest = createHash("sha256").update(deb).digest("hex");
    const served = {
      Packages: `${control}Filename: greeting.deb\nSize: ${deb.length}\nSHA256: ${digest}\n`,
      "greeting.deb": deb,
    };
    const { url } = await serveLoopback((request, response) => {
      const body = served[basename(request.url)];
      response.writeHead(body ? 200 : 404).end(body);
    });
    const egress = { admits: (host) => host === "127.0.0.1", private: ["127.0.0.1"] };
    const sources = `RUN rm -f /etc/apt/sources.list.d/* && echo 'deb [trusted=yes] ${url} ./' >/etc/apt/sources.list`;
    const tree = { "ci/Dockerfile": `FROM localhost/countersign-tools:test\nENV no_proxy=\n${sources}` };
    writeFiles(folder, { "go/usr/local/go/bin/go": "#!/bin/sh\necho go 0.1\n" });
    await execa("tar", ["-c", "--mode=755", "-C", "go", "."], { cwd: folder }).pipe("docker", [
      "import",
      "-",
      "golang:0.1",
    ]);
    onTestFinished(() => execa("docker", ["rmi", "golang:0.1"]));

    const parts = { image: DOCKERFILE, toolchains: { go: "0.1" }, packages: ["greeting"] };
    const { spec } = await prepare(parts, { tree, egress });
    expect(await say(spec, "cat /opt/greeting; go version")).toBe("hello\ngo 0.1");
    await expect(prepare({ ...parts, packages: ["misspelt"] }, { tree, egress })).rejects.toThrow(
      "Unable to locate package misspelt",
    );
  }, 240_000);

  test("has the variables that Docker's own builder would give it", async () => {
    const pieces = fc.constantFrom(
      ...["a", "$SET", "$UNSET", "\\$SET", "'$SET b'", '"$SET \\"b\\" \\n"', "\\ ", "\\\\", "'\"'", "=", "é", "$EMPTY"],
      ...["{SET}", "{SET:-x}", "{UNSET:-$SET}", "{EMPTY:-x}", "{SET:+y}", "{UNSET:+y}", "{ARGUMENT}"].map(
        (rest) => `$${rest}`,
      ),
    );
    const values = fc.sample(fc.array(pieces, { minLength: 1, maxLength: 4 }), { numRuns: 60, seed: 7 });
    // The dot is for the parser, which misses a continuation that follows an escaped space or backslash.
    const pairs = values.map((value, index) => `V${index}=${value.join("")}.`).join(" \\\n  ");
    const text = `FROM ${TEST_IMAGE}\nARG ARGUMENT=one\nENV SET=set EMPTY=""\nENV ${pairs}\nENV V60 old "style" $SET\n`;
    const flags = ["--quiet", "--network=none", "--memory=100m"];
    const { stdout: id } = await execa("docker", ["build", ...flags, "-"], {
      input: text,
      env: { DOCKER_BUILDKIT: "0" },
    });
    onTestFinished(() => execa("docker", ["rmi", id]));

    const { images } = (await open("docker")).engine;
    const pull = async (image) => pulledLayer(image, await images.get(image), "");
    const ours = await dockerfileLayer("Dockerfile", Buffer.from(text), { check: async () => {}, pull });
    expect(ours.state.env).toEqual((await images.get(id)).env);
  });

  test.each([
    [`COPY --from=${MISSING} /a /a`, `ci/Dockerfile:2: The image ${MISSING} is not allowed`],
    [`FROM ${MISSING}\nFROM ${TEST_IMAGE}`, `ci/Dockerfile:2: The image ${MISSING} is not allowed`],
    [`RUN --mount=from=${MISSING},target=/a true`, "is not allowed until the operator"],
    ["RUN --network=host true", "ci/Dockerfile:2: --network=host is not allowed"],
    ["RUN --security=insecure true", "--security=insecure is not allowed"],
    ["RUN --mount=type=secret,id=token,required true", "A build is given no secret"],
    ["ADD https://example.com/project.git /a", "ADD takes no repository"],
    ["COPY ../../etc/passwd /a", "../../etc/passwd is not in the build's context"],
    ['ENV A="open', 'ci/Dockerfile:2: A closing " is missing'],
    ["RNU true", "ci/Dockerfile:2: RNU is not an instruction"],
  ])("is refused before any build for %j", async (lines, message) => {
    const { prepare, built } = await open("docker");
    await expect(prepare({ image: DOCKERFILE }, { tree: from(lines), allowedImages: [TEST_IMAGE] })).rejects.toThrow(
      message,
    );
    expect(built()).toEqual([]);
  });

  test("that is written must be allowed and at hand, and one that is inferred costs a note", async () => {
    const { prepare } = await open("docker");
    const services = { db: { image: MISSING, variables: {} }, shell: { image: TEST_IMAGE, variables: {} } };
    const allowedImages = [TEST_IMAGE];
    await expect(prepare({ image: MISSING }, { allowedImages })).rejects.toThrow("limits.images");
    await expect(prepare({ services }, { allowedImages })).rejects.toThrow("limits.images");
    await expect(prepare({ services })).rejects.toThrow(/^The service db \(from agent.yml\) .* cannot be pulled/);

    const parts = { image: MISSING, services, toolchains: { go: "1.22" }, packages: ["libpq-dev"] };
    const { spec, notes } = await prepare({ ...parts, inferred: Object.keys(parts) }, { allowedImages });
    expect(spec).toMatchObject({ image: TEST_IMAGE });
    expect(spec.services).toEqual({ shell: { ...services.shell, optional: true } });
    expect(notes).toEqual([
      expect.stringMatching(`^The image ${MISSING} .* so ${TEST_IMAGE} takes its place.*limits.images`),
      expect.stringMatching(/^The toolchain go 1.22 .*golang:1.22.*limits.images/),
      expect.stringMatching(/^The list of packages .* no apt-get, apk or dnf/),
      expect.stringMatching(/^The service db .*limits.images/),
    ]);
  });

  test("cannot be named by the start of its id", async () => {
    const { engine } = await open("docker");
    const id = await engine.identify(TEST_IMAGE);
    expect(await engine.identify(id)).toBe(id);
    await expect(engine.identify(id.slice(7, 19))).rejects.toThrow(/no such image/i);
  });

  test("that is being built can be stopped, and leaves nothing", async () => {
    const { prepare, built, containers } = await open("docker");
    const stop = new AbortController();
    const onOutput = (text) => text === "begun\n" && stop.abort(new Error("enough"));
    const tree = from("RUN echo begun; sleep 600");
    await expect(
      prepare({ image: DOCKERFILE, inferred: ["image"] }, { tree, onOutput, signal: stop.signal }),
    ).rejects.toThrow("enough");
    expect([built(), await containers()]).toEqual([[], []]);
  });

  test("is built once for runs that need it together, and reaches the Action's next job if it was slow", async () => {
    const { engine, prepare, built } = await open("docker");
    const [folder, log] = [emptyFolder(), { warn: ({ err }) => expect.fail(err) }];
    let builds = 0;
    const onOutput = (text) => text === "built\n" && builds++;
    async function job(worthMs, runs = 1) {
      const kept = keepImages(engine, folder, log, worthMs);
      const options = { engine: kept.engine, tree: from("RUN echo built"), onOutput };
      const [{ spec }] = await Promise.all(Array.from({ length: runs }, () => prepare({ image: DOCKERFILE }, options)));
      const identity = await engine.identify(spec.image);
      await kept.save();
      await execa("docker", ["rmi", "--force", ...built()], { reject: false });
      expect(await engine.images.has(spec.image)).toBe(false);
      return { identity, builds };
    }
    const { identity } = await job(Number.POSITIVE_INFINITY, 2);
    expect([builds, readdirSync(folder)]).toEqual([1, []]);
    expect([await job(0), await job(0)]).toEqual(Array(2).fill({ identity, builds: 2 }));
  }, 240_000);

  test("belongs to one scope, and is swept after a week without use", async () => {
    const { engine, prepare, built, uses } = await open("docker");
    const image = async (scope) =>
      (await prepare({ inferred: ["image"] }, { fallbackImage: MISSING, scope })).spec.image;
    const first = await image(randomUUID());
    const longAgo = new Date(Date.now() - 8 * 24 * 3_600_000);
    utimesSync(join(uses, first.split(":")[1]), longAgo, longAgo);

    const second = await image(randomUUID());
    expect([built(), await engine.images.has(first)]).toEqual([[second], false]);
  });
});
