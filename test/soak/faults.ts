import { disconnectsMidReply } from "../../src/demo/model/steps.ts";
import { isOk, isReceipt } from "./people.ts";
import { MOMENTS } from "./plan.ts";
import { until } from "./until.ts";

/**
 * Strikes with the planned faults as their requests reach their moments, and notes each in `tally`. One that cannot
 * strike then, or that hit no work, is tried again at the next moment of any request.
 */
export function faults({ deployment, people, plan, tally, signal }) {
  const { github, redis, postgres, workers } = deployment;
  const planned = new Set(plan.faults);
  const due = new Set();
  const underWay = new Set();
  const errors = [];
  /** What a fault has in hand, and so no other may. */
  const taken = new Set();

  const takings = ({ thread }) =>
    workers
      .flatMap((worker) =>
        worker.takings.filter((each) => each.thread === thread).map((taking) => ({ worker, taking })),
      )
      .sort((one, other) => one.taking.at - other.taking.at);
  const holder = (request) => {
    const last = takings(request).at(-1);
    return last?.taking.open && !taken.has(last.worker) ? last.worker : undefined;
  };
  /** Waits until the request's run is taken up anew. Gives nothing if it ends without that. */
  async function successor(request) {
    const before = takings(request).length;
    await until(() => takings(request)[before] || request.issue.replies().some(isReceipt), signal);
    return takings(request)[before]?.taking;
  }
  const hasJobs = async () => (await redis.command("KEYS", "countersign:*:runs:active")) !== "";
  const badGateway = (route) => () => ({
    async run() {
      let met = false;
      github.failNext(route, 502, { afterWrite: true, onMet: () => (met = true) });
      return until(() => met, signal);
    },
  });

  /**
   * Each gives nothing where it cannot strike. `run` resolves, when all is mended, to whether it hit work in progress.
   * With `holds`, the request is kept at its moment until `run` calls `struck`.
   */
  const kinds = {
    "worker killed"(request) {
      const worker = holder(request);
      const run = async () => {
        const [next] = await Promise.all([successor(request), worker.kill().then(worker.start)]);
        return next;
      };
      return worker && { takes: [worker], run };
    },
    "worker paused past its lease"(request) {
      const worker = holder(request);
      const run = async (_struck, wakesLate) => {
        worker.signal("SIGSTOP");
        const next = await successor(request);
        if (next && wakesLate) await until(() => !next.open, signal);
        worker.signal("SIGCONT");
        return next;
      };
      return worker && { takes: [worker, "a pause"], run };
    },
    "Redis restarted": () => ({
      takes: [redis],
      holds: true,
      async run(struck) {
        const hit = await hasJobs();
        await redis.stop();
        struck();
        await requestMeanwhile();
        if (!signal.aborted) await redis.start();
        return hit;
      },
    }),
    "Redis flushed": () => ({
      takes: [redis],
      holds: true,
      async run() {
        const hit = await hasJobs();
        await redis.command("FLUSHALL");
        return hit;
      },
    }),
    "PostgreSQL restarted": () => ({
      takes: [postgres],
      holds: true,
      async run(struck, crashes) {
        const hit = workers.some((worker) => worker.takings.some(({ open }) => open));
        await postgres.stop(crashes ? "SIGQUIT" : "SIGINT");
        struck();
        await requestMeanwhile();
        if (!signal.aborted) await postgres.start();
        return hit;
      },
    }),
    "delivery repeated": ({ deliveries }) => ({
      holds: true,
      async run() {
        const repeated = deliveries.toReversed();
        const accepted = () => repeated.map(({ statuses }) => statuses.filter(isOk).length);
        const before = accepted();
        for (const delivery of repeated) github.webhooks.deliver(delivery);
        await github.webhooks.drained();
        return accepted().some((count, index) => count > 1 && count > before[index]);
      },
    }),
    "502 after a comment": badGateway("POST /repos/{owner}/{repo}/issues/{issue_number}/comments"),
    "502 after an edit": badGateway("PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}"),
    "502 after a push": badGateway("git push"),
    "502 after a pull request": badGateway("POST /repos/{owner}/{repo}/pulls"),
    "model stream cut": (_request, { move }) =>
      move?.kind === "reply" && { move: disconnectsMidReply(), run: async () => true },
  };

  /** An outage lasts until a new request has met it. */
  function requestMeanwhile() {
    people.request();
    return github.webhooks.drained();
  }

  function strike(fault, { takes = [], holds, run }) {
    due.delete(fault);
    for (const each of takes) taken.add(each);
    return new Promise((struck) => {
      const mended = run(struck, fault.variant)
        .then((hit) => {
          if (hit || !signal.aborted) tally.push({ kind: fault.kind, hit: () => Boolean(hit) });
          if (!hit) due.add(fault);
        })
        .catch((error) => signal.aborted || errors.push(error))
        .finally(() => {
          for (const each of takes) taken.delete(each);
          underWay.delete(mended);
          struck();
        });
      if (takes.length > 0) underWay.add(mended);
      if (!holds) struck();
    });
  }

  return {
    errors,
    /** Whether every process and server is back. */
    mended: () => underWay.size === 0,
    /** Signals are sent before this returns. It resolves when the request may go on, to the model's move if given one. */
    async reach(request, moment, move?) {
      for (const fault of planned) {
        if (fault.request !== request.id || MOMENTS.indexOf(fault.moment) > MOMENTS.indexOf(moment)) continue;
        planned.delete(fault);
        due.add(fault);
      }
      const held = [];
      for (const fault of signal.aborted ? [] : due) {
        const blow = kinds[fault.kind](request, { move });
        if (!blow || blow.takes?.some((each) => taken.has(each))) continue;
        move = blow.move ?? move;
        held.push(strike(fault, blow));
      }
      await Promise.all(held);
      return move;
    },
  };
}
