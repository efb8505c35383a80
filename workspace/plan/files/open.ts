import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import { type Problem, warningAt } from '../../../domain/plan/task.ts';
import { planOfLog } from '../progress.ts';
import { type Plan, readPlan } from '../read.ts';
import { type PlanPaths, readDocument } from './documents.ts';
import { readPlanTool } from './tool-settings.ts';

export interface PlanOnDisk {
  plan: Plan;
  paths: PlanPaths;
}

/** Reads a plan, valid or not, and determines which progress and objective files belong to it. */
export async function openPlanFile(file: string, projectDir: string, namedLog?: string): Promise<PlanOnDisk> {
  const text = readDocument(file);
  if (text === null) throw new UserError(`There is no plan at ${file}.`, 'Check the path.');
  const inRalphFolder = basename(dirname(file)) === '.ralph';
  const folder = inRalphFolder ? dirname(file) : join(projectDir, '.ralph');
  const objective =
    inRalphFolder && basename(file).toLowerCase() !== 'prd.md' ? join(folder, 'prd.md') : null;

  const documents = { plan: text, progress: null, objective: objective && readDocument(objective) };
  const { settings: tool, otherFiles } = readPlanTool(file) ?? {};
  const origin = { name: file, ownLog: true, tool, otherFiles };
  const withoutLog = await readPlan(documents, origin);
  // Only a plan of task headings keeps statuses in a log. A progress.txt next to any other plan is ignored.
  const logFile = withoutLog.format === 'task-headings' ? (namedLog ?? logBeside(file)) : null;
  const progress = logFile && readDocument(logFile);
  const plan = progress === null ? withoutLog : await readPlan({ ...documents, progress }, origin);
  plan.problems.push(...gsdSummaryWarning(file, plan));
  const ownLog = plan.statusInLog;
  return {
    plan,
    paths: {
      plan: file,
      objective,
      ownLog,
      tool,
      progress: (ownLog && logFile) || join(folder, 'progress.md'),
    },
  };
}

/** GSD marks no tasks. It writes `NN-SUMMARY.md` next to `NN-PLAN.md` when it has finished the plan. */
function gsdSummaryWarning(file: string, { format, tasks }: Plan): Problem[] {
  const summary = file.replace(/PLAN\.md$/, 'SUMMARY.md');
  const open = tasks.find(({ status }) => status === 'todo');
  if (format !== 'gsd' || !open || summary === file || !existsSync(summary)) return [];
  const message = `${basename(summary)} shows that GSD has already run this plan; add status="done" to each <task> that must not run again`;
  return [warningAt(open.line, message)];
}

/**
 * Returns the plan's log path: `progress.txt`, or `NAME.progress.txt` if the former belongs to another plan
 * in the folder.
 */
function logBeside(file: string): string {
  const shared = join(dirname(file), 'progress.txt');
  const own = file.replace(/(?:\.\w+)?$/, '.progress.txt');
  const log = existsSync(own) ? null : readDocument(shared);
  if (log === null) return existsSync(own) ? own : shared;
  const owner = planOfLog(log);
  const taken = owner.toLowerCase() !== basename(file).toLowerCase();
  return taken && (owner !== 'PRD.md' || existsSync(join(dirname(file), owner))) ? own : shared;
}
