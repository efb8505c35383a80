import { listed } from '../../domain/text.ts';
import type { VerificationInput } from '../../domain/verification/verification.ts';
import { changesBetween, treeWith } from '../../workspace/git/changes.ts';
import { CheckoutChanges } from '../../workspace/store/handoff/changes.ts';
import type { RunContext } from '../context.ts';
import { ChangedFile, fileMatcher, type Gate, type GateFinding, type GateInput } from './gate.ts';
import { hooksAndWorkflows } from './hooks.ts';
import { testGuard } from './test-guard.ts';

/** The base, minus anything that was committed in the user's checkout since the task's prompt. */
export async function startOfWork(run: RunContext, input: VerificationInput): Promise<string> {
  if (!input.candidate.fromCheckout) return input.base;
  const { task } = await run.taskAt(input.origin, input.task.id);
  const changes = await new CheckoutChanges(run.checkout, run.plans.trackedPaths).committed(task, input.base);
  if (changes.length === 0) return input.base;
  return treeWith(run.git, input.base, new Map(changes.map(({ path, before }) => [path, before])));
}

/**
 * Keeps an agent in the checkout from getting around the test guard by committing. `whole` includes the
 * committed files. Those commits may be the user's own, so this gate asks for a review and never refuses.
 */
export async function committedWork(subject: GateInput): Promise<{ whole: GateInput; gates: Gate[] }> {
  const { run, input, tree } = subject;
  const start = await startOfWork(run, input);
  if (start === input.base) return { whole: subject, gates: [] };
  const files = (await changesBetween(run.git, start, tree))
    .filter(({ path }) => !run.plans.owns(path))
    .map((change) => new ChangedFile(subject, change, false));
  const whole = { ...subject, files };

  const inspect = async (): Promise<GateFinding[]> => {
    const paths = files.filter(fileMatcher(run.spec.gates.protected)).map(({ path }) => path);
    const message = `a commit since its prompt changes ${listed(paths, 4)}, which no task may change`;
    const findings = [...(await testGuard.inspect(whole)), ...(await hooksAndWorkflows.inspect(whole))];
    return paths.length > 0 ? [{ effect: 'review', message }, ...findings] : findings;
  };
  return { whole, gates: [{ name: 'committed work', inspect }] };
}
