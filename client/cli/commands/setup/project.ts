import { EXIT } from '../../../api/errors.ts';
import { shortCommand } from '../../../api/format/index.ts';
import { type ChosenChecks, describeUncovered, NO_CHECK_FOUND } from '../../../api/preflight/checks.ts';
import { runDoctor } from '../../../api/setup/doctor.ts';
import type { DoctorResult } from '../../../api/setup/finding.ts';
import { initProject } from '../../../api/setup/init.ts';
import type { GlobalOptions } from '../../options.ts';
import { paint, plain, print, printJson } from '../../output/terminal.ts';
import { untrustedLines } from './trust.ts';

function checkLines(chosen: ChosenChecks | null): string[] {
  const label = paint('dim', 'check  ');
  if (!chosen) return [`${label} unknown, because the settings cannot be read; \`ralph doctor\` says why`];
  const uncovered = describeUncovered(chosen, Number.POSITIVE_INFINITY);
  const lines = chosen.checks.map(
    ({ kind, command }) =>
      `${plain(shortCommand(command))} (${chosen.configured ? 'set by `verify`, so no other check is detected' : kind})`,
  );
  return [
    ...(lines.length > 0 ? lines : [NO_CHECK_FOUND]).map((line) => `${label} ${line}`),
    ...(uncovered ? [`${paint('yellow', 'CI only')} ${plain(uncovered)}`] : []),
    ...(chosen.warning ? [`${paint('yellow', 'warning')} ${chosen.warning}`] : []),
  ];
}

export async function init({ cwd, json }: GlobalOptions): Promise<undefined> {
  const result = await initProject(cwd);
  if (json) return void printJson(result);
  print(
    ...(result.repositoryCreated ? ['Created a git repository.'] : []),
    ...result.created.map((path) => `${paint('green', 'created')} ${path}`),
    ...result.kept.map((path) => `${paint('dim', 'kept   ')} ${path}`),
    ...result.plans.map((path) => `${paint('dim', 'plan   ')} ${plain(path)}`),
    ...result.carried.map((line) => `${paint('green', 'carried')} ${plain(line)}`),
    ...result.dropped.map((line) => `${paint('yellow', 'not carried')} ${plain(line)}`),
    ...checkLines(result.checks),
    ...untrustedLines(result.untrusted),
    result.plans.length === 0
      ? 'Next: add tasks with `ralph task add`, or write them in .ralph/tasks.json, then `ralph run --all`.'
      : 'Next: check how ralph reads the plan with `ralph validate`, then `ralph run --all`.',
  );
  return undefined;
}

const MARKS = { ok: paint('green', '✓'), note: paint('dim', '·'), problem: paint('red', '✗') };

function printFinding({ subject, level, message, next }: DoctorResult): void {
  const text = plain([message, ...(next ? [next] : [])].join('\n'));
  print(`${MARKS[level]} ${subject.padEnd(16)}${text.replaceAll('\n', `\n${' '.repeat(18)}`)}`);
}

export async function doctor({ cwd, json }: GlobalOptions): Promise<number> {
  // The trial's processes are detached, so they must be ended before this process exits.
  const interrupt = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interrupt.abort());
  const shown = {
    found: printFinding,
    trying(subject: string) {
      if (subject === 'set-up')
        print(paint('dim', 'Trying the set-up, the checks and a commit in a fresh worktree…'));
    },
  };
  const findings = await runDoctor(cwd, { signal: interrupt.signal, ...(!json && shown) }).catch((error) => {
    if (!interrupt.signal.aborted) throw error;
  });
  if (!findings) return EXIT.workLeft;
  const ok = findings.every(({ level }) => level !== 'problem');
  if (json) printJson({ ok, findings });
  return ok ? EXIT.done : EXIT.needsPerson;
}
