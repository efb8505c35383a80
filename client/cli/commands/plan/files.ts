import { EXIT } from '../../../api/errors.ts';
import { countTasks, placeIn } from '../../../api/format/details.ts';
import { oneLine, plural } from '../../../api/format/index.ts';
import { archivePlan, listSpecs } from '../../../api/plan/specs.ts';
import { type Validation, validatePlan } from '../../../api/plan/validate.ts';
import type { GlobalOptions } from '../../options.ts';
import { statusMark } from '../../output/status-lines.ts';
import { labelled, paint, plain, print, printJson } from '../../output/terminal.ts';
import { untrustedLines } from '../setup/trust.ts';

export async function validate({ cwd, json }: GlobalOptions, plan: string | undefined): Promise<number> {
  const result = await validatePlan({ cwd, plan });
  if (json) printJson(result);
  else print(validationLines(result).join('\n'), ...untrustedLines(result.untrusted));
  return result.valid ? EXIT.done : EXIT.cannotStart;
}

function validationLines({
  plan,
  format,
  structure,
  valid,
  statusFile,
  checks,
  review,
  tasks,
  order,
  problems,
}: Validation): string[] {
  const problemLines = problems.map(
    ({ severity, message, ...place }) =>
      `${plain(placeIn(plan, place))}: ${paint(severity === 'error' ? 'red' : 'yellow', severity)}: ${plain(message)}`,
  );
  if (!valid) return [...problemLines, 'Correct the plan; `ralph help plans` shows the accepted forms.'];

  const { total, done, skipped, blocked } = countTasks(tasks);
  const counts = [
    `${done} done`,
    skipped > 0 && `${skipped} skipped`,
    blocked > 0 && `${blocked} blocked`,
  ].filter(Boolean);
  const byId = new Map(tasks.map((task) => [task.id, task]));
  const running = new Set(order);
  const steps = order.flatMap((id, index) => {
    const { title = '', verify = null, dependsOn = [] } = byId.get(id) ?? {};
    const after = dependsOn.length > 0 ? paint('dim', ` (after ${oneLine(dependsOn.join(', '), 80)})`) : '';
    return [
      `${String(index + 1).padStart(3)}. ${paint('bold', id)} ${oneLine(title, 100)}${after}`,
      ...(verify ? [paint('cyan', `     $ ${verify}`)] : []),
    ];
  });
  const others = tasks
    .filter(({ id }) => !running.has(id))
    .map(({ id, title, status, optional, needsPerson, blocker }) => {
      const note =
        status === 'done'
          ? ''
          : paint(
              'dim',
              ` (${needsPerson && status === 'blocked' ? blocker : optional ? 'optional' : status === 'todo' ? 'waits for a blocked task' : status})`,
            );
      return `   ${statusMark(status)} ${plain(id)} ${oneLine(title, 100)}${note}`;
    });
  return [
    ...labelled([
      ['Plan', `${plan} (${format}): ${plural(total, 'task')}, ${counts.join(', ')}`],
      ['Tasks', structure],
      ['Statuses', statusFile !== plan && `in ${statusFile}`],
      ['Check', checks.map(({ command }) => command).join('; ') || 'no project check'],
      ['Review', order.length > 0 && review],
    ]),
    ...(steps.length > 0 ? ['\nWill run, in this order:', ...steps] : []),
    ...(others.length > 0 ? ['\nWill not run:', ...others] : []),
    ...(problemLines.length > 0 ? ['', ...problemLines] : []),
  ];
}

export async function specList({ cwd, json }: GlobalOptions): Promise<undefined> {
  const specs = await listSpecs(cwd);
  if (json) return void printJson({ specs });
  if (specs.length === 0) print('No plan was found. Create one with `ralph init`.');
  for (const { path, archived, format, valid, total, done, skipped } of specs) {
    const progress = valid
      ? `${done}/${total} done${skipped > 0 ? `, ${skipped} skipped` : ''}`
      : 'not valid; see `ralph validate`';
    print(
      `${archived ? paint('dim', 'archived') : paint('green', 'active  ')} ${plain(path)} ${paint('dim', `(${format}, ${progress})`)}`,
    );
  }
  return undefined;
}

export async function archive(
  { cwd, json }: GlobalOptions,
  plan: string | undefined,
  { force = false },
): Promise<undefined> {
  const result = await archivePlan({ cwd, plan }, force);
  if (json) return void printJson(result);
  const left =
    result.unfinished.length > 0 ? `, with ${plural(result.unfinished.length, 'task')} still unfinished` : '';
  print(plain(`Moved ${result.from} to ${result.to}${left}. The move is not committed yet.`));
  return undefined;
}
