import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { writeFileSync as writeAtomically } from 'atomically';
import { UserError } from '../../../domain/errors.ts';
import { asRalphieSpec, type Draft, finishedTaskToDraft } from '../../../domain/plan/draft.ts';
import { slug } from '../../../domain/text.ts';
import { readText } from '../../../workspace/files.ts';
import { formatDraft } from '../../../workspace/formatters/draft.ts';
import { Git } from '../../../workspace/git/git.ts';
import { filesIn } from '../../../workspace/git/project-files.ts';
import { DEFAULT_PLAN } from '../../../workspace/plan/files/locate.ts';
import { errorsOf, readPlan } from '../../../workspace/plan/read.ts';
import { withScratchFile } from '../../../workspace/store/scratch.ts';
import type { Project } from '../plan/project.ts';

const SPEC_FORMATS = ['tasks.json', 'ralphie'] as const;
export type SpecFormat = (typeof SPEC_FORMATS)[number];

/**
 * The paths for a new plan: the plan file, followed by the PRD if the format keeps that in a separate file.
 */
export function pathsFor(dir: string, format: SpecFormat, title: string): string[] {
  return format === 'ralphie'
    ? [join(dir, '.ralphie/specs/active', `${slug(title.toLowerCase())}.md`)]
    : [join(dir, DEFAULT_PLAN), join(dir, '.ralph/prd.md')];
}

export function requireNoPlanAt(files: readonly string[], cwd: string, objective: string): void {
  // An existing PRD is allowed if it is the one that the plan is being made from.
  const taken = files.find((file) => existsSync(file) && readText(file)?.trim() !== objective);
  if (taken) {
    throw new UserError(
      `${relative(cwd, taken)} exists already.`,
      'Add to the plan with `ralph task seed`, redo it with `ralph spec --regenerate`, or `ralph archive` it first.',
    );
  }
}

export function formatOf({ plan, name }: Project): SpecFormat {
  if (plan.format === 'ralphdex' || plan.format === 'ralphie')
    return plan.format === 'ralphie' ? 'ralphie' : 'tasks.json';
  throw new UserError(
    `${name} is a ${plan.format} plan, which ralph does not write from scratch.`,
    'Add to it with `ralph task seed`.',
  );
}

/**
 * Renders a draft as the text of each path, with the old plan's finished tasks first. Parses the result to
 * confirm that it is a valid plan.
 */
export async function renderDraft(
  draft: Draft,
  format: SpecFormat,
  [file = '', prd]: readonly string[],
  { root, dir }: Pick<Project, 'root' | 'dir'>,
  old?: Project,
): Promise<Map<string, string>> {
  const finished = old?.plan.tasks.filter(({ status }) => status === 'done') ?? [];
  const kept = new Set(finished.map(({ id }) => id));
  const tasks = [...finished.map((task) => finishedTaskToDraft(task, kept)), ...draft.tasks];
  const formatted = await formatDraft(filesIn(root), relative(root, dir), { prd: draft.prd, tasks });
  const text = format === 'ralphie' ? asRalphieSpec(draft.prd, tasks) : formatted.plan;
  const plan = await readPlan({ plan: text, progress: null, objective: null }, { name: file, ownLog: false });
  const problem =
    errorsOf(plan)[0]?.message ??
    (plan.tasks.length !== tasks.length && 'part of its PRD would be read as extra tasks');
  if (problem)
    throw new UserError(
      `The draft cannot be written as ${format}: ${problem}. Nothing was overwritten.`,
      'Find it with `ralph pipeline list`.',
    );
  if (!prd) return new Map([[file, text]]);
  // A PRD that the user wrote stays as it is.
  const own = readText(prd);
  return new Map([
    [file, text],
    [prd, own?.trim() === draft.prd.trim() ? own : formatted.prd],
  ]);
}

export function diffAgainst(root: string, file: string, text: string): Promise<string> {
  return withScratchFile(async (draft) => {
    writeAtomically(draft, text);
    const { stdout } = await new Git(root).attempt([
      'diff',
      '--no-index',
      '--no-color',
      '--no-ext-diff',
      '--',
      existsSync(file) ? file : '/dev/null',
      draft,
    ]);
    return stdout
      .toString()
      .replace(/^[\s\S]*?(?=^@@)/m, `${relative(root, file)}\n`)
      .trimEnd();
  });
}

export function writeAll(texts: ReadonlyMap<string, string>): void {
  for (const [file, text] of texts) {
    mkdirSync(dirname(file), { recursive: true });
    writeAtomically(file, text);
  }
}
