import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calls, says, together } from "../../src/demo/model/steps.ts";
import { selectEngine } from "../../src/sandbox/engines.ts";
import { countersign, localSetting } from "../support/cli.ts";
import { ENGINES, TEST_IMAGE } from "../support/engines.ts";
import { serveLoopback } from "../support/loopback.ts";
import { describeWith } from "../support/needs.ts";
import { emptyFolder, startSandbox } from "../support/sandbox.ts";
import { MODULES, reference, serversOf } from "./mcp-support.ts";

const everything = { command: [process.execPath, reference("everything"), "stdio"] };

/** A server whose tools misbehave on request. `more` is how many further tools it lists. */
const unruly = (more = 0) => [
  process.execPath,
  "-e",
  `const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
  const names = ["fine", "hang", "crash", "chatter", "giant", "long", "grow", "loop", "a.b", "a b"];
  for (let n = 0; n < ${more}; n++) names.push("t" + n);
  console.log("A banner");
  require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    const say = (text) => send({ id, result: { content: [{ type: "text", text }] } });
    const serverInfo = { name: "unruly", version: "1" };
    if (method === "initialize") send({ id, result: { ...params, capabilities: { tools: {} }, serverInfo } });
    if (method === "tools/list") send({ id, result: { tools: names.map((name) => ({ name, inputSchema: { type: "object" } })) } });
    const name = method === "tools/call" && params.name;
    if (name === "crash") { console.error("Out of luck"); process.exit(3); }
    if (name === "chatter") console.log('{"jsonrpc":"2.0","method":"notifications/noise"}\\n'.repeat(20000));
    if (name === "giant") say("x".repeat(17 * 2 ** 20));
    if (name === "long") say("line\\n".repeat(5000));
    if (name === "grow") { names.push("new"); send({ method: "notifications/tools/list_changed" }); }
    if (name === "fine" || name === "grow") say("done \\ud83d");
  });`,
];

const finished = (stdout) =>
  stdout
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter(({ type }) => type === "call.finished");

test("a run uses the reference server's prompt, tools and resources, under the rules", async () => {
  const { model, run } = await localSetting({
    "opencode.json": JSON.stringify({
      mcp: {
        "My Docs": { type: "local", ...everything, environment: { MODE: 7 } },
        gone: { command: ["no-such-program"] },
      },
      permission: { "My_Docs_get-sum": "deny", My_Docs_echo: "ask", read: { "mcp:*/blob/*": "deny" } },
    }),
  });
  const read = (uri) => calls("read_mcp_resource", { server: "My Docs", uri: `demo://resource/dynamic/${uri}` });
  model.script(
    together(
      calls("My_Docs_get-env"),
      calls("My_Docs_get-tiny-image"),
      calls("My_Docs_get-sum", { a: 1, b: 2 }),
      calls("My_Docs_echo", { message: "hello" }),
      calls("list_mcp_resources"),
      calls("list_mcp_resource_templates"),
      read("text/1"),
      read("blob/1"),
    ),
    says("Done."),
  );
  const { stdout, exitCode } = await run("--json", 'my_docs:args-prompt "New York" NY');
  model.verify();
  expect(exitCode).toBe(0);
  expect(stdout).toContain("The MCP server gone is left out.");
  const first = JSON.stringify(model.requests[0]);
  expect(first).toContain("What's weather in New York, NY?");
  expect(first).toContain("My_Docs_echo");
  expect(first).not.toContain("My_Docs_get-sum");

  const results = Object.fromEntries(
    finished(stdout).map((result) => [result.title.replace(/^My.Docs.\s?/, ""), result]),
  );
  expect(JSON.parse(results["get-env"].output).MODE).toBe("7");
  expect(results["get-env"].output).not.toContain("OPENAI_API_KEY");
  expect(results["get-tiny-image"].attachments).toMatchObject([{ mediaType: "image/png" }]);
  expect(results["get-sum"].output).toContain("denied by the rule");
  expect(results.echo.output).toContain("It needed an approval");
  expect(results.list_mcp_resources.output).toContain("architecture.md");
  expect(results.list_mcp_resource_templates.output).toContain("{resourceId}");
  expect(results["demo://resource/dynamic/text/1"].output).toContain("Resource 1");
  expect(results["demo://resource/dynamic/blob/1"].output).toContain("denied by the rule");
});

test("in code mode each inner call is checked, and a parked script does not repeat its calls", async () => {
  const files = { command: [process.execPath, reference("filesystem"), "."] };
  const permission = { Files_move_file: "deny", Files_write_file: "ask" };
  const { model, run, folder } = await localSetting({
    ".github/agent.yml": JSON.stringify({ mcp: { Files: files }, code_mode: true, permission }),
  });
  const code = `
    const { content } = await tools.Files.read_text_file({ path: "README.md" });
    const refused = await tools.Files.write_file({ path: "copy.md", content }).catch((error) => error.message);
    await tools.Files.create_directory({ path: "made" });
    return [content, refused];`;
  const move = calls("Files_move_file", { source: "README.md", destination: "moved.md" });
  model.script(together(calls("execute", { code }), move), says("Done."));
  expect((await run("--on-ask", "park", "--session", "s", "Copy it")).exitCode).toBe(3);
  const { stdout } = await run("--json", "--on-ask", "deny", "--session", "s", "Go on");
  model.verify();
  const results = finished(stdout);
  expect(results.map(({ title, status }) => `${title} ${status}`).slice(-4)).toEqual([
    "Files_write_file error",
    "Files_create_directory completed",
    "script completed",
    "Files_move_file error",
  ]);
  expect(JSON.parse(results.at(-2).output.split("\n")[0])).toEqual([
    "A project.\n",
    expect.stringContaining("It needed an approval"),
  ]);
  expect(["copy.md", "moved.md", "made"].map((name) => existsSync(join(folder, name)))).toEqual([false, false, true]);
  const first = JSON.stringify(model.requests[0]);
  expect(first).toContain("tools.Files.read_text_file(");
  expect(first).not.toMatch(/move_file|"Files_read_text_file"/);
});

test("a server that hangs, crashes or floods costs a warning, and is started again", async () => {
  const { call, warnings, names } = await serversOf({
    s: { command: unruly() },
    slow: { command: unruly(), timeout: "5s" },
    mute: { command: ["sleep", "600"], timeout: 200 },
  });
  expect(await names()).toContain("s_fine");
  expect(warnings).toContain("The MCP server mute is left out. It did not answer within 0.2 s.");
  for (const [server, tool, reason] of [
    ["slow", "hang", "It did not answer within 5 s."],
    ["s", "crash", "It ended with exit code 3. Out of luck"],
    ["s", "chatter", "It flooded the connection."],
    ["s", "giant", "It sent a message of more than 16 MiB."],
  ]) {
    await expect(call(`${server}_${tool}`)).rejects.toThrow(reason);
    expect(warnings).toContain(`The MCP server ${server} failed. ${reason}`);
    expect((await call(`${server}_fine`)).output).toBe("done \uFFFD");
  }
  expect((await call("s_long")).output).toMatch(/Only the beginning is shown/);
});

test("tools stay the same until a change is announced, and take no name twice", async () => {
  const { call, tools, names, warnings } = await serversOf({ doom: { command: unruly() } });
  expect(await tools()).toBe(await tools());
  expect(warnings.map((text) => /taken: (\w+)/.exec(text)[1])).toEqual(["doom_loop", "doom_a_b"]);
  expect(await names()).not.toContain("doom_new");
  await call("doom_grow");
  expect(await names()).toContain("doom_new");
  // With no sandbox, nothing would hold the program to reading.
  expect(await names({ name: "plan", readOnly: true })).toEqual([]);
});

test("more tools than a provider takes switch code mode on", async () => {
  const { names, warnings } = await serversOf({ s: { command: unruly(1_200) } });
  expect(await names()).toEqual(["execute"]);
  expect(warnings.join("\n")).toMatch(/lists too much[\s\S]*code mode is on/);
});

test("mcp list gives each server's status", async () => {
  const mcp = { a: { command: unruly() }, b: { command: ["false"] }, c: { command: ["true"], enabled: false } };
  const { env, folder } = await localSetting({ ".github/agent.yml": JSON.stringify({ mcp }) });
  const { stdout, stderr, exitCode } = await countersign(["mcp", "list"], { env, cwd: folder });
  expect(stdout).toMatch(/^a: connected\n {2}tool a_fine\n[\s\S]*\nb: failed\nc: disabled$/);
  expect(stderr).toContain("It ended with exit code 1.");
  expect(exitCode).toBe(1);
});

describeWith("bwrap", ENGINES.find(({ name }) => name === "bwrap").present, "in a sandbox", () => {
  test("a host that a server wants during a call is refused, and asked about", async () => {
    const site = await serveLoopback((_, response) => response.end());
    const script = String.raw`while read -r line; do
      id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
      case $line in
        *'"initialize"'*) result='"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}' ;;
        *tools/list*) result='"tools":[{"name":"look","inputSchema":{"type":"object"}}]' ;;
        *tools/call*) no_proxy= NO_PROXY= git ls-remote ${site.url}/a.git >&2; result='"content":[],"isError":true' ;;
        *) continue ;;
      esac
      echo '{"jsonrpc":"2.0","id":'$id',"result":{'$result'}}'
    done`;
    const { model, run } = await localSetting({
      ".github/agent.yml": "mcp: { s: { command: sh s.sh } }",
      "s.sh": script,
    });
    model.script(calls("s_look"));
    const { stdout, exitCode } = await run("--sandbox", "bwrap", "--on-ask", "park", "--json", "Look");
    expect(finished(stdout)[0].output).toContain("Connections to 127.0.0.1 were refused");
    expect(exitCode).toBe(3);
    expect(site.requests).toEqual([]);
  });

  test("the reference server sees none of the worker's files, and cannot write for a read-only agent", async () => {
    const [workspace, outside] = [emptyFolder(), emptyFolder()];
    const node = realpathSync(process.execPath);
    const modules = realpathSync(MODULES);
    const engine = await selectEngine("bwrap", { image: TEST_IMAGE, env: process.env });
    const spec = { engine, inPlace: true, borrowed: [modules, node] };
    const sandbox = startSandbox(workspace, spec);
    const command = [node, realpathSync(reference("filesystem")), ".", "/"];
    const { call } = await serversOf({ fs: { command } }, { sandbox });
    await call("fs_write_file", { path: "a.txt", content: "hello" });
    expect(readFileSync(join(workspace, "a.txt"), "utf8")).toBe("hello");
    await expect(call("fs_list_directory", { path: outside })).rejects.toThrow(/ENOENT|does not exist/);
    const plan = { name: "plan", readOnly: true, sandbox: startSandbox(workspace, { ...spec, readOnly: true }) };
    await expect(call("fs_write_file", { path: "b.txt", content: "" }, plan)).rejects.toThrow("EROFS");
  });
});
