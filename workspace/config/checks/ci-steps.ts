// Reads the shell steps of GitHub Actions workflows, GitLab CI and CircleCI.

import { posix } from 'node:path';
import { parse } from 'yaml';
import * as z from 'zod';
import { isWithin } from '../../../domain/paths.ts';
import type { ProjectFiles } from '../../toolchains/folder.ts';

export interface CiStep {
  file: string;
  script: string;
  /** The folder in which the step runs, relative to the repository root. */
  folder: string;
}

export const WORKFLOWS_FOLDER = '.github/workflows';

/** A part of a CI file that has an unexpected form is skipped. */
const lenient = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const inFolder = z.object({ 'working-directory': lenient(z.string()) });
const defaults = lenient(z.object({ run: inFolder }));
const stepSchema = inFolder.extend({
  run: lenient(z.string()),
  uses: lenient(z.string()),
  with: lenient(z.object({ path: lenient(z.string()), repository: lenient(z.string()) })),
});
const workflowSchema = z.object({
  on: z.union([z.string(), z.array(z.string()), z.record(z.string(), z.unknown())]),
  defaults,
  jobs: z.record(z.string(), lenient(z.object({ defaults, steps: z.array(lenient(stepSchema)) }))),
});
const lines = lenient(z.union([z.string(), z.array(z.unknown())]));
const gitlabSchema = z.record(
  z.string(),
  lenient(z.object({ script: lines, stage: lenient(z.string()), when: lenient(z.string()) })),
);
const circleRun = z.union([
  z.string().transform((command) => ({ command, working_directory: undefined })),
  z.object({ command: z.string(), working_directory: lenient(z.string()) }),
]);
const circleSchema = z.object({
  jobs: z.record(z.string(), lenient(z.object({ steps: z.array(lenient(z.object({ run: circleRun }))) }))),
});

const DELIVERY_JOB = /deploy|publish|release|^(?:pages|cd)$/i;

function runsOnChanges(on: z.infer<typeof workflowSchema>['on']): boolean {
  if (typeof on === 'string' || Array.isArray(on))
    return [on].flat().some((event) => /^(?:push|pull_request|merge_group)$/.test(event));
  const filters = Object.keys(on.push ?? {});
  const onlyTags = filters.includes('tags') && !filters.some((name) => name.startsWith('branches'));
  return runsOnChanges(Object.keys(on).filter((event) => event !== 'push' || !onlyTags));
}

const inWorkspace = (path: string): string =>
  posix.join(path.replace(/^\$\{\{ *github\.workspace *\}\}/, '.'), '.');

/** Makes a step's folder relative to the repository, which the job may have checked out into a subfolder. */
function inRepository(folder: string, steps: (z.infer<typeof stepSchema> | undefined)[]): string {
  const checkout = steps.find((step) => step?.uses?.startsWith('actions/checkout') && !step.with?.repository);
  const [root, path] = [inWorkspace(checkout?.with?.path ?? '.'), inWorkspace(folder)];
  return isWithin(root, path) ? posix.join('.', path.slice(root.length)) : path;
}

function workflowSteps(file: string, data: unknown): CiStep[] {
  const workflow = workflowSchema.safeParse(data).data;
  if (!workflow || !runsOnChanges(workflow.on)) return [];
  return Object.entries(workflow.jobs).flatMap(([name, job]) =>
    (DELIVERY_JOB.test(name) ? [] : (job?.steps ?? [])).flatMap((step, _, steps) => {
      const folders = [step, job?.defaults?.run, workflow.defaults?.run].map(
        (one) => one?.['working-directory'],
      );
      return step?.run
        ? { file, script: step.run, folder: inRepository(folders.find(Boolean) ?? '.', steps) }
        : [];
    }),
  );
}

function gitlabSteps(file: string, data: unknown): CiStep[] {
  return Object.entries(gitlabSchema.safeParse(data).data ?? {}).flatMap(([name, job]) => {
    if (
      !job?.script ||
      job.when === 'manual' ||
      [name, job.stage ?? ''].some((one) => DELIVERY_JOB.test(one))
    )
      return [];
    const script = [job.script].flat(10).filter((line) => typeof line === 'string');
    return { file, script: script.join('\n'), folder: '.' };
  });
}

function circleSteps(file: string, data: unknown): CiStep[] {
  return Object.entries(circleSchema.safeParse(data).data?.jobs ?? {}).flatMap(([name, job]) =>
    (DELIVERY_JOB.test(name) ? [] : (job?.steps ?? [])).flatMap((step) => {
      // A job checks out into a folder of its home, such as ~/project.
      const folder = step?.run.working_directory?.replace(/^~\/[^/]+/, '.') ?? '.';
      return step ? { file, script: step.run.command, folder: posix.join(folder, '.') } : [];
    }),
  );
}

const READERS: Record<string, typeof workflowSteps> = {
  '.gitlab-ci.yml': gitlabSteps,
  '.circleci/config.yml': circleSteps,
};

/** The steps that CI runs for a push or a pull request, without the jobs that deploy or publish. */
export async function readCiSteps(files: ProjectFiles): Promise<CiStep[]> {
  const workflows = (files.list?.(WORKFLOWS_FOLDER) ?? []).filter((path) => /\.ya?ml$/.test(path));
  const paths = [...workflows, ...Object.keys(READERS).filter(files.has)];
  const steps = paths.map(async (path) => {
    const text = await files.read(path);
    try {
      const data: unknown = parse(text, { merge: true, logLevel: 'error', uniqueKeys: false });
      return (READERS[path] ?? workflowSteps)(path, data);
    } catch {
      // CI cannot run a file that is not valid YAML either.
      return [];
    }
  });
  return (await Promise.all(steps)).flat();
}
