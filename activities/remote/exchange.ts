import type { AgentOrder, AttemptOrder } from '../../domain/attempt/attempt.ts';
import type { Inspection } from '../../domain/verification/proof.ts';
import type { Activities } from '../contract.ts';
import { callFolder } from '../pipeline/ask.ts';
import type { HostedRun } from './hosted-run.ts';

/** The loop's own checks take no seat, as the attempts that wait for them may hold every one. */
const LOOPS_SLOT = 0;

type Name = keyof Activities;
type Result<N extends Name> = Awaited<ReturnType<Activities[N]>>;
type Exchange<N extends Name> = (
  hosted: HostedRun,
  request: Parameters<Activities[N]>[0],
  perform: Activities[N],
) => Promise<Result<N>>;

async function beginWith(
  hosted: HostedRun,
  order: AgentOrder,
  more: AgentOrder['earlier'] = [],
): Promise<void> {
  await hosted.recall([...order.earlier, ...more]);
  await hosted.candidates.obtain([order.origin]);
  await hosted.run.takeUpCheck(order.origin);
}

/** Work that a gate has refused is no candidate, and may hold a secret. */
async function offer(hosted: HostedRun, order: AttemptOrder, { tree, refusal }: Inspection): Promise<void> {
  const candidate = refusal ? [] : [await hosted.candidates.offer(order, tree)];
  await hosted.outbox.send([await hosted.work(order, tree), ...candidate]);
}

const onBranch = async <Request, Value>(
  hosted: HostedRun,
  request: Request,
  perform: (request: Request) => Promise<Value>,
): Promise<Value> => {
  await hosted.catchUp({ records: false });
  return perform(request);
};

/** The next step of a pipeline may be another host's, and reads its folder. */
const inPipeline = async <Request, Value>(
  hosted: HostedRun,
  request: Request,
  perform: (request: Request) => Promise<Value>,
): Promise<Value> => {
  await hosted.catchUp({ records: true });
  const result = await perform(request);
  hosted.outbox.include(hosted.run.layout.pipelines);
  await hosted.outbox.send();
  return result;
};

const onCommit = async <Request extends { commit: string; slot: number }, Value>(
  { run, candidates, outbox }: HostedRun,
  request: Request,
  perform: (request: Request) => Promise<Value>,
): Promise<Value> => {
  await candidates.obtain([request.commit]);
  await run.takeUpCheck(request.commit);
  try {
    return await perform({ ...request, slot: LOOPS_SLOT });
  } finally {
    outbox.include(run.layout.projectCheck(request.commit));
    await outbox.send();
  }
};

/** What a host fetches before an activity and pushes after it. The others need only the worktree that they are in. */
export const EXCHANGES: { [N in Name]?: Exchange<N> } = {
  syncPlan: onBranch,
  surveyPlan: onBranch,
  checkProject: onCommit,
  tryTaskChecks: onCommit,
  lookAtBranch: inPipeline,
  showPlan: inPipeline,
  adoptPlan: inPipeline,
  addTasks: inPipeline,
  collectFindings: inPipeline,
  endCalls: inPipeline,

  publishBranch(hosted, request, perform) {
    return inPipeline(hosted, request, () => hosted.readTasks().then(() => perform(request)));
  },

  ask(hosted, request, perform) {
    return inPipeline(hosted, request, () =>
      perform(request).finally(() => {
        hosted.outbox.include(callFolder(hosted.run, request.call.name, request.sequence));
      }),
    );
  },

  async arrangeQueue({ candidates, copy }, request, perform) {
    const { head, queue } = request;
    await candidates.obtain([
      head,
      ...queue.flatMap(({ origin, tree, placement }) => [origin, tree, placement?.commit]),
    ]);
    const result = await perform(request);
    await copy.push(await candidates.placed(result.entries));
    return result;
  },

  async runPrelude(hosted, request, perform) {
    await beginWith(hosted, request.order);
    return perform(request);
  },

  async prepareWorktree(hosted, request, perform) {
    await beginWith(hosted, request.order);
    const inspection = await perform(request);
    await offer(hosted, request.order, inspection);
    return inspection;
  },

  async runAgent(hosted, request, perform) {
    const { order, briefing } = request;
    await beginWith(hosted, order, briefing.last ? [briefing.last.key] : []);
    const result = await perform(request);
    if ('work' in result && result.work.kind === 'fit') await offer(hosted, order, result.work.inspection);
    return result;
  },

  async moveWork({ candidates }, request, perform) {
    await candidates.obtain([request.order.base, request.tree]);
    return perform(request);
  },

  async land(hosted, request, perform) {
    const { order, head, taskIds } = request;
    await hosted.candidates.obtain([head]);
    const landing = await perform(request);
    hosted.outbox.include(hosted.run.layout.attempt(order.key));
    if (landing.kind === 'landed' && taskIds.length <= order.companions.length)
      await hosted.sendRemains(order);
    return landing;
  },

  async keepWork(hosted, request, perform) {
    await hosted.candidates.obtain([request.order.origin]);
    const result = await perform(request);
    await hosted.sendRemains(request.order);
    return result;
  },

  async diagnose(hosted, request, perform) {
    const { order } = request;
    await beginWith(
      hosted,
      order,
      order.history.slice(-1).map(({ key }) => key),
    );
    return perform(request).finally(() => hosted.outbox.include(hosted.run.layout.diagnosis(order.key)));
  },

  async runHook({ run, outbox, copy }, request, perform) {
    const result = await perform(request);
    outbox.include(run.layout.hooksLog(copy.name));
    await outbox.send();
    return result;
  },

  async mirror(hosted, request, perform) {
    const { run, outbox, copy } = hosted;
    const { revision, state } = request;
    // The workflow has been on another host.
    if (revision > hosted.revision + 1 && (await copy.follow(run.spec.branch))) await hosted.readTasks();
    const result = await perform(request);
    hosted.revision = revision;
    outbox.enclose({ snapshot: copy.checkout.snapshot.read() ?? undefined });
    outbox.include(
      run.layout.lastStatus,
      ...(state.pipeline ? [run.layout.pipelineView(state.pipeline.id)] : []),
    );
    // A hook may run on another host, and a viewer must find the ending once the workflow has closed.
    if (state.ending) await outbox.send(await hosted.candidates.leftovers());
    else if (request.announcing) await outbox.send();
    else hosted.sendSoon();
    return result;
  },
};
