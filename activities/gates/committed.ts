import type { AttemptInput } from '../../domain/attempt/attempt.ts';
import { listed } from '../../domain/text.ts';
import { changesBetween, treeWith } from '../../workspace/git/changes.ts';
import { CheckoutChanges } from '../../workspace/store/handoff/changes.ts';
import type { RunContext } from '../context.ts';
import { ChangedFile, fileMatcher, type Gate, type GateFinding, type GateInput } from './gate.ts';
import { testGuard } from './test-guard.ts';

/** The base, without whatever an agent in an editor has committed since its prompt. */
export async function startOfWork(run: RunContext, input: AttemptInput): Promise<string> {
  if (input.provider !== 'ide') return input.base;
  const { task } = await run.taskAt(input.origin, input.task.id);
  const changes = await new CheckoutChanges(run.checkout, run.plans.trackedPaths).committed(task, input.base);
  if (changes.length === 0) return input.base;
  return treeWith(run.git, input.base, new Map(changes.map(({ path, before }) => [path, before])));
}

/**
 * Keeps a commit from getting work past the guards. `whole` has the committed files too. The commits may be the
 * user's own, so the gates ask for a review and never refuse.
 */
export async function committedWork(subject: GateInput): Promise<{ whole: GateInput; gates: Gate[] }> {
  const { run, input, tree } = subject;
  const start = await startOfWork(run, input);
  if (start === input.base) return { whole: subject, gates: [] };
  const files = (await changesBetween(run.git, start, tree))
    .filter(({ path }) => !run.plans.trackedPaths.includes(path))
    .map((change) => new ChangedFile(subject, change, false));
  const whole = { ...subject, files };

  const inspect = async (): Promise<GateFinding[]> => {
    const paths = files.filter(fileMatcher(run.spec.gates.protected)).map(({ path }) => path);
    const message = `a commit since its prompt changes ${listed(paths, 4)}, which no task may`;
    const findings = await testGuard.inspect(whole);
    return paths.length > 0 ? [{ effect: 'review', message }, ...findings] : findings;
  };
  return { whole, gates: [{ name: 'committed work', inspect }] };
}
