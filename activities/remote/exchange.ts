import type { AgentInput, AttemptInput } from '../../domain/attempt/attempt.ts';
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
  input: AgentInput,
  more: AgentInput['earlier'] = [],
): Promise<void> {
  await hosted.fetchAttempts([...input.earlier, ...more]);
  await hosted.candidates.obtain([input.origin]);
  await hosted.run.adoptProjectCheck(input.origin);
}

/** Work that a gate has refused is no candidate, and may hold a secret. */
async function offer(hosted: HostedRun, input: AttemptInput, { tree, refusal }: Inspection): Promise<void> {
  const candidate = refusal ? [] : [await hosted.candidates.offer(input, tree)];
  await hosted.outbox.send([await hosted.work(input, tree), ...candidate]);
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
  await run.adoptProjectCheck(request.commit);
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
    await beginWith(hosted, request.input);
    return perform(request);
  },

  async prepareWorktree(hosted, request, perform) {
    await beginWith(hosted, request.input);
    const inspection = await perform(request);
    await offer(hosted, request.input, inspection);
    return inspection;
  },

  async runAgent(hosted, request, perform) {
    const { input, promptContext } = request;
    await beginWith(hosted, input, promptContext.last ? [promptContext.last.key] : []);
    const result = await perform(request);
    if ('work' in result && result.work.kind === 'fit') await offer(hosted, input, result.work.inspection);
    return result;
  },

  async moveWork({ candidates }, request, perform) {
    await candidates.obtain([request.input.base, request.tree]);
    return perform(request);
  },

  async land(hosted, request, perform) {
    const { input, head, taskIds } = request;
    await hosted.candidates.obtain([head]);
    const landing = await perform(request);
    hosted.outbox.include(hosted.run.layout.attempt(input.key));
    if (landing.kind === 'landed' && taskIds.length <= input.companions.length)
      await hosted.sendUnlandedWork(input);
    return landing;
  },

  async keepWork(hosted, request, perform) {
    await hosted.candidates.obtain([request.input.origin]);
    const result = await perform(request);
    await hosted.sendUnlandedWork(request.input);
    return result;
  },

  async diagnose(hosted, request, perform) {
    const { input } = request;
    await beginWith(
      hosted,
      input,
      input.history.slice(-1).map(({ key }) => key),
    );
    return perform(request).finally(() => hosted.outbox.include(hosted.run.layout.diagnosis(input.key)));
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
    outbox.attach({ snapshot: copy.checkout.snapshot.read() ?? undefined });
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
