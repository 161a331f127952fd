#!/usr/bin/env node
import module from "node:module";
import { fileURLToPath } from "node:url";
import { Command, CommanderError, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { asUsageError, EXIT, exitCodeOfError } from "./exit.ts";
import { printable } from "./terminal.ts";

// Node 20 has no compile cache. It lies beside the code, since whoever can write to it decides what runs.
const node: object & { enableCompileCache?(folder: string): unknown } = module;
node.enableCompileCache?.(fileURLToPath(new URL("compile-cache", import.meta.url)));

// Each command loads its own code, so that none pays for another's imports.
const program = new Command("countersign")
  .description("A coding agent for GitHub that you host yourself")
  .version(manifest.version)
  .exitOverride();

program
  .command("serve")
  .description("run the GitHub App")
  .addOption(new Option("--role <role>", "the part to run").choices(["all", "web", "worker"]).default("all"))
  .action(async ({ role }) => {
    process.exitCode = await (await import("./serve.ts")).serve(role);
  });

program
  .command("doctor")
  .description("check what `serve` needs, and say how to fix what is missing")
  .addOption(new Option("--role <role>", "the part to check").choices(["all", "web", "worker"]).default("all"))
  .option("--timeout <seconds>", "how long each check may take")
  .action(async (options) => {
    // A connection that never answered may still be open.
    process.exit(await (await import("./doctor.ts")).doctor(options));
  });

program
  .command("demo")
  .description("watch the whole flow on this machine, with no account")
  .option("--model <provider/model>", "use a real model in place of the scripted one")
  .option("--sandbox <engine>", "docker, podman, bwrap or none")
  .action(async (options) => {
    process.exitCode = await (await import("../demo/demo.ts")).demo(options, process.env);
  });

program
  .command("run")
  .description("run the agent on a local checkout, in place")
  .argument("<prompt...>", "what to do")
  .option("--dir <folder>", "the checkout", ".")
  .option("--agent <name>", "the agent to use")
  .option("--model <provider/model>", "the model to use")
  .option("--sandbox <engine>", "auto, docker, podman, bwrap or none")
  .addOption(new Option("--on-ask <action>", "what to do when a rule asks").choices(["prompt", "deny", "park"]))
  .option("--session <id>", "the session to continue or create")
  .option("--setup", "first build the environment as the App would, and run setup and start in the checkout")
  .option("--json", "print journal events, one a line")
  .action(async (words: string[], options) => {
    process.exitCode = await (await import("./run.ts")).run(words.join(" "), options, process.env);
  });

program
  .command("undo")
  .description("put a checkout back as it was before its last local run")
  .option("--dir <folder>", "the checkout", ".")
  .option("--session <id>", "undo this session's last run")
  .action(async (options) => {
    process.exitCode = await (await import("./undo.ts")).undo(options, process.env);
  });

program
  .command("verify")
  .description("build the environment on a copy of a checkout, and run its checks, with no model")
  .option("--dir <folder>", "the checkout", ".")
  .option("--sandbox <engine>", "auto, docker, podman, bwrap or none")
  .option("--json", "print the result as JSON")
  .action(async (options) => {
    process.exitCode = await (await import("./verify.ts")).verify(options, process.env);
  });

program
  .command("attach")
  .description("follow a server's session, send prompts and answer asks")
  .argument("[session]", "its id, or the address of its page; without one, the newest are listed")
  .option("--server <url>", "the server's address")
  .action(async (session: string | undefined, options) => {
    process.exitCode = await (await import("./attach/attach.ts")).attach(session, options, process.env);
  });

program
  .command("transcript")
  .description("render a journal as Markdown, or as one HTML file")
  .argument("<source>", "a journal file, - for standard input, a session's id, or the address of its page")
  .option("--server <url>", "the server that has the session")
  .option("--run <id>", "only this run, or the last")
  .addOption(new Option("--format <format>", "by default, as --output's name suggests").choices(["markdown", "html"]))
  .option("-o, --output <file>", "write it there")
  .action(async (source: string, options) => {
    await (await import("./transcript/transcript.ts")).transcript(source, options, process.env);
  });

program
  .command("acp")
  .description("serve an editor over the Agent Client Protocol, on standard input and output")
  .option("--model <provider/model>", "the model to start with")
  .option("--sandbox <engine>", "auto, docker, podman, bwrap or none")
  .action(async (options) => {
    await (await import("../acp/serve.ts")).serveEditor(options, process.env);
  });

program
  .command("init")
  .description("write a workflow for the Action, and a starting configuration")
  .option("--dir <folder>", "the checkout", ".")
  .option("--model <provider/model>", "the model to use; by default, a current one for a key that is set")
  .option("--action <owner/repo@ref>", "where the Action is published")
  .action(async (options) => {
    console.log(await (await import("./init/init.ts")).init(options, process.env));
  });

program
  .command("models")
  .description("list the known models, with their limits and prices")
  .argument("[provider]", "only this provider's")
  .action(async (provider: string | undefined) => {
    (await import("./models.ts")).models(provider);
  });

const explain = program.command("explain").description("show what Countersign would decide, and why");

explain
  .command("permission")
  .description("what the rules say about a command line, a file or another subject")
  .argument("<name>", "the permission, such as bash, read or edit")
  .argument("<subject>", "the command line, path or host, as one argument")
  .option("--dir <folder>", "the checkout", ".")
  .option("--agent <name>", "the agent whose rules apply")
  .action(async (name: string, subject: string, options) => {
    const { explainPermission } = await import("./explain/permission.ts");
    console.log(JSON.stringify(await explainPermission(name, subject, options, process.env), null, 2));
  });

explain
  .command("environment")
  .description("how a checkout is built and tested, and where each part of that comes from")
  .option("--dir <folder>", "the checkout", ".")
  .action(async (options) => {
    const { explainEnvironment } = await import("./explain/environment.ts");
    console.log(JSON.stringify(await explainEnvironment(options, process.env), null, 2));
  });

explain
  .command("event")
  .description("what a webhook event means")
  .argument("<name>", "the event's name, such as issue_comment")
  .argument("<payload>", "a JSON file")
  .action(async (name: string, payload: string) => {
    const { explainEvent } = await import("./explain/event.ts");
    console.log(JSON.stringify(await explainEvent(name, payload).catch(asUsageError), null, 2));
  });

const mcp = program.command("mcp").description("check MCP servers, and sign in to them");

mcp
  .command("list")
  .description("connect to each server, and print its status, tools and prompts")
  .option("--dir <folder>", "the checkout", ".")
  .option("--sandbox <engine>", "auto, docker, podman, bwrap or none")
  .action(async (options) => {
    process.exitCode = await (await import("./mcp/list.ts")).listServers(options, process.env);
  });

mcp
  .command("login")
  .description("sign in to one of the operator's remote servers, with OAuth")
  .argument("<name>", "the server's name")
  .action(async (name: string) => {
    await (await import("./mcp/login.ts")).logIn(name, process.env);
  });

const config = program.command("config").description("inspect the configuration");

config
  .command("check")
  .description("print the resolved configuration, or what is wrong with it")
  .option("--dir <folder>", "the checkout", ".")
  .action(async (options) => {
    process.exitCode = await (await import("./config-check.ts")).checkConfig(options, process.env);
  });

config
  .command("schema")
  .description("print the JSON Schema of the configuration file")
  .action(async () => {
    console.log(JSON.stringify((await import("../config/schema/json-schema.ts")).jsonSchema(), null, 2));
  });

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.finished : EXIT.usage;
  } else {
    console.error(printable((error as Error).message));
    process.exitCode = exitCodeOfError(error as Error);
  }
}
