import { cp, mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";

const root = fileURLToPath(new URL("../..", import.meta.url));

test("another project can import countersign/client, with its types", async () => {
  const project = await mkdtemp(join(tmpdir(), "countersign-client-"));
  onTestFinished(() => rm(project, { recursive: true, force: true }));
  const installed = join(project, "node_modules/countersign");
  await mkdir(installed, { recursive: true });
  for (const path of ["package.json", "dist/client.js"]) await cp(join(root, path), join(installed, path));
  await symlink(join(root, "node_modules/zod"), join(project, "node_modules/zod"));
  const tsc = execa({ preferLocal: true, localDir: root, cwd: project, reject: false });
  expect((await tsc`tsc -p ${join(root, "src/client")} --outDir ${join(installed, "dist/types")}`).exitCode).toBe(0);

  const source = `import { createClient } from "countersign/client";
const api = createClient({ url: "https://agent.example.com", token: "dummy" });
export const count = async () => (await api.sessions()).sessions[0].missing;
console.log(typeof api.prompt);`;
  for (const file of ["use.mts", "use.mjs"]) await writeFile(join(project, file), source);
  const checked = await tsc`tsc --strict --noEmit --module nodenext use.mts`;
  expect(checked.stdout.split("\n")).toEqual([expect.stringContaining("Property 'missing' does not exist")]);
  expect((await execa(process.execPath, ["use.mjs"], { cwd: project })).stdout).toBe("function");
});
