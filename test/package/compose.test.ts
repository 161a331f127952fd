import { expect, test } from "vitest";
import { describeWith } from "../support/needs.ts";
import { composeConfig, composeServices, REQUIRED } from "./support.ts";

describeWith("Docker Compose", Boolean(process.env.DOCKER_COMPOSE), "compose.yml", () => {
  test("the example file, once filled in, is accepted without a warning", async () => {
    const { stdout, stderr } = await composeConfig(REQUIRED);
    expect(stderr).toBe("");
    expect(Object.keys(JSON.parse(stdout).services)).toEqual(["postgres", "redis", "web", "worker"]);
  });

  test.each(Object.keys(REQUIRED))("%s has no default", async (name) => {
    const { [name]: _, ...others } = REQUIRED;
    await expect(composeConfig(others)).rejects.toThrow(`required variable ${name} is missing a value`);
  });

  test("only the worker gets the engine's socket, the data folder and the model's keys", async () => {
    const keys = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY"];
    const secrets = Object.fromEntries(keys.map((name) => [name, "dummy-model-key"]));
    const { worker, ...others } = await composeServices({ ...secrets, COUNTERSIGN_DATA: "/srv/agent data" });
    expect(worker.environment).toMatchObject({ ...secrets, COUNTERSIGN_DATA: "/srv/agent data" });
    expect(worker.volumes).toMatchObject([
      { source: "/var/run/docker.sock", target: "/var/run/docker.sock" },
      { source: "/srv/agent data", target: "/srv/agent data" },
    ]);
    expect(JSON.stringify(others)).not.toMatch(/dummy-model-key|docker\.sock|agent data|group_add/);
  });

  test("workers can be scaled and have a minute to stop, and only the web process has a port", async () => {
    const { web, worker, postgres, redis } = await composeServices({ WORKERS: "3" });
    expect(worker).toMatchObject({ deploy: { replicas: 3 }, stop_grace_period: "1m0s" });
    expect(worker).not.toHaveProperty("container_name");
    expect(web.ports).toMatchObject([{ host_ip: "127.0.0.1", published: "3000", target: 3000 }]);
    for (const service of [worker, postgres, redis]) expect(service).not.toHaveProperty("ports");
  });

  test("Redis keeps what it is given, and both stores want the password that the App has", async () => {
    const { web, postgres, redis } = await composeServices({});
    const [database, queue] = [web.environment.DATABASE_URL, web.environment.REDIS_URL].map((url) => new URL(url));
    expect([database.password, queue.password]).toEqual([REQUIRED.POSTGRES_PASSWORD, REQUIRED.REDIS_PASSWORD]);
    expect(postgres.environment).toEqual({ POSTGRES_USER: database.username, POSTGRES_PASSWORD: database.password });
    expect(redis.command.join(" ")).toBe(
      `redis-server --appendonly yes --maxmemory-policy noeviction --requirepass ${queue.password}`,
    );
  });
});
