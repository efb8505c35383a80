import { UserError } from '../../../api/errors.ts';
import { REMEDIES, whereIs } from '../../../api/format/details.ts';
import { listed } from '../../../api/format/index.ts';
import { PlanChangedError } from '../../../api/pipeline/gate.ts';
import { splitTask } from '../../../api/plan/split.ts';
import * as recovery from '../../../api/run/recovery.ts';
import { redo as redoTask } from '../../../api/run/redo.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { gateLines } from '../../output/gate.ts';
import { labelled, plain, print, printJson, say } from '../../output/terminal.ts';
import { diagnosisLines, NONE } from './set-aside.ts';
import { report, reportWork } from './steer.ts';

export async function requeue(
  globals: GlobalOptions,
  name: string | undefined,
  { all = false, hint }: { all?: boolean; hint?: string },
): Promise<undefined> {
  if (all === (name !== undefined))
    throw new UserError(
      'Requeue takes either a task or --all.',
      'See `ralph dead-letter list` for the tasks.',
    );
  const ids = await recovery.requeue(checkoutOf(globals), say, name, hint);
  if (ids.length === 0) return report(globals, NONE);
  return reportWork(globals, `${listed(ids)} ${ids.length === 1 ? 'is' : 'are'} back in the queue.`);
}

export async function approve(globals: GlobalOptions, name: string | undefined): Promise<undefined> {
  const approved = await recovery.approve(checkoutOf(globals), say, name).catch((error) => {
    if (error instanceof PlanChangedError && !globals.json) print(...gateLines(error.plan), '');
    throw error;
  });
  return reportWork(globals, `Approved ${approved}.`);
}

export async function redo(
  globals: GlobalOptions,
  name: string,
  { hint }: { hint?: string },
): Promise<undefined> {
  return reportWork(globals, `${await redoTask(checkoutOf(globals), say, name, hint)} will be built again.`);
}

export async function recover(globals: GlobalOptions, name: string): Promise<undefined> {
  return reportWork(globals, `Recovering ${await recovery.recover(checkoutOf(globals), say, name)}.`);
}

export async function diagnose(globals: GlobalOptions, name: string, { again = false }): Promise<undefined> {
  const found = await recovery.diagnose(checkoutOf(globals), say, name, again);
  if (globals.json) return void printJson(found);
  print(
    ...diagnosisLines(found.diagnosis),
    ...labelled([['Remedy', found.remedy && REMEDIES[found.remedy]]]),
  );
  return undefined;
}

export async function split(
  globals: GlobalOptions,
  name: string,
  titles: string[],
  { plan }: { plan?: string },
): Promise<undefined> {
  const parts = await splitTask({ cwd: globals.cwd, plan }, say, name, titles);
  if (globals.json) printJson({ parts });
  else print(...parts.map((part) => plain(`Added ${part.id} ${whereIs(part)}: ${part.title}`)));
  return undefined;
}
