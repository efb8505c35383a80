import { mkdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { UserError } from '../../domain/errors.ts';
import { fixTitleOf } from '../../domain/pipeline/findings.ts';
import { parseDraft } from '../../domain/plan/draft.ts';
import { summarise } from '../../domain/reporting/status.ts';
import { plannedOrder } from '../../domain/scheduling/ready-tasks.ts';
import { listed, plural } from '../../domain/text.ts';
import { describeFinding } from '../../domain/verification/review/review.ts';
import { bookkeepingMessage } from '../../workspace/git/commits/convention.ts';
import { commitFiles } from '../../workspace/git/commits/files.ts';
import { addDraft, addTaskToPlan } from '../../workspace/plan/edit.ts';
import type { Documents } from '../../workspace/plan/format.ts';
import { UnsupportedEditError } from '../../workspace/plan/format.ts';
import { errorsOf, type Plan } from '../../workspace/plan/read.ts';
import { requireNoNewSecrets } from '../../workspace/secrets/contents.ts';
import { digest } from '../../workspace/store/digest.ts';
import type { Job, RunContext } from '../context.ts';
import type { Activities, InPipeline } from '../contract.ts';
import { BranchTips } from '../plan/sync/branch-tips.ts';
import { readBranch } from './branch.ts';
import { digestOfDraft, PipelineFolder } from './folder.ts';

const FIXES_PER_ROUND = 10;

async function commitPlan(
  run: RunContext,
  before: Documents | null,
  documents: Documents,
  subject: string,
): Promise<void> {
  const { plans, git } = run;
  const tips = await BranchTips.read(run);
  const message = await bookkeepingMessage(git, run.spec.commitTemplate, subject);
  await tips.moveOurs(await commitFiles(git, tips.ours, plans.texts(documents, true, before), message));
  plans.saveUntracked(documents, ['ours']);
}

export async function showPlan({ run }: Job, { pipelineId }: InPipeline): Promise<{ file: string }> {
  const folder = new PipelineFolder(run.layout, pipelineId);
  const own = folder.draft() ?? run.plans.inCheckout();
  // Record only the first version shown in a run. When the run returns to its gate, nobody may be watching.
  const { runId } = run.spec;
  if (own && folder.shown.read()?.runId !== runId)
    folder.shown.write({ version: 1, runId, digest: digestOfDraft(own) });
  const plan = own ? await run.plans.parse(own) : await run.planIfAny((await readBranch(run)).head);
  const file = folder.draft()
    ? relative(run.checkout.root, folder.path('tasks.json'))
    : own
      ? run.spec.files.plan.path
      : `${run.spec.files.plan.path} on the branch ${run.spec.branch}`;
  const tasks = (plan ? plannedOrder(plan.graph) : []).map(({ id, title, dependsOn, verify }) => ({
    id,
    title,
    dependsOn,
    verify,
  }));
  run.tasks = summarise(plan?.tasks ?? [], run.tasks);
  run.journal.append(`plan-shown/${own ? digestOfDraft(own) : digest(JSON.stringify(tasks))}`, {
    event: 'plan',
    file,
    projectCheck: run.spec.projectCheck,
    tasks,
  });
  return { file };
}

export async function adoptPlan(
  { run }: Job,
  { pipelineId, approvedDraft }: Parameters<Activities['adoptPlan']>[0],
): Promise<{ problem: string | null }> {
  const folder = new PipelineFolder(run.layout, pipelineId);
  const documents = folder.draft();
  const name = relative(run.checkout.root, folder.path('tasks.json'));
  if (!documents) return { problem: `${name} is gone.` };
  if (approvedDraft && approvedDraft !== digestOfDraft(documents))
    return { problem: `${name} has changed since it was approved.` };
  const [error] = errorsOf(await run.plans.parse(documents));
  if (error) return { problem: `${name}:${error.line}: ${error.message}.` };

  try {
    // The user may have edited the draft.
    const drafts = new Map([
      [name, documents.plan],
      [join(dirname(name), 'prd.md'), documents.objective ?? ''],
    ]);
    await requireNoNewSecrets(run.git, (await readBranch(run)).head, drafts);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { problem: error.message };
  }

  await commitPlan(run, null, documents, 'Add the plan');
  // A plan that git ignores lives in the checkout.
  const inPlace = run.plans.texts(documents, false);
  for (const path of inPlace.keys()) mkdirSync(dirname(join(run.checkout.root, path)), { recursive: true });
  run.plans.writeToCheckout(inPlace);
  run.plans.saveUntracked(documents, ['base']);
  return { problem: null };
}

async function withFixes(run: RunContext, plan: Plan, folder: PipelineFolder, commit: string): Promise<Plan> {
  const reread = (documents: Documents): Promise<Plan> => run.plans.parse(documents);
  const severe = (folder.findings(commit).read()?.findings ?? []).filter(({ severity }) => severity === 'P1');
  const mark = `review of ${commit.slice(0, 7)}`;
  let extended = plan;
  for (const finding of severe.slice(0, FIXES_PER_ROUND)) {
    const notes = `The ${mark} (${listed(finding.reviewers)}) found ${describeFinding(finding)} Add a test that shows the fix, if possible.`;
    if (plan.tasks.some(({ description }) => description.includes(mark))) return plan;
    const title = fixTitleOf(finding);
    // In a checklist, two tasks with the same title would get the same id.
    const duplicate = extended.tasks.some((task) => task.title === title);
    ({ plan: extended } = await addTaskToPlan(
      extended,
      { title: duplicate ? `${title} (${mark}, ${extended.tasks.length + 1})` : title, notes, byAgent: true },
      reread,
    ));
  }
  return extended;
}

async function withDraft(run: RunContext, plan: Plan, folder: PipelineFolder, call: string): Promise<Plan> {
  const fresh = parseDraft(folder.read(`${call}.json`) ?? '')?.tasks ?? [];
  // Either an earlier try added these tasks before a crash, or the planner only repeated existing tasks.
  if (fresh.every(({ title }) => plan.tasks.some((task) => task.title === title))) return plan;
  return (await addDraft(plan, fresh, (documents) => run.plans.parse(documents))).plan;
}

/**
 * Adds tasks from a draft or from a review's findings. The count includes tasks that an earlier try added
 * before a crash.
 */
export async function addTasks(
  { run }: Job,
  { pipelineId, source }: Parameters<Activities['addTasks']>[0],
): Promise<{ added: number }> {
  const folder = new PipelineFolder(run.layout, pipelineId);
  const plan = await run.planAt((await readBranch(run)).head);
  const note = `answers/added-${'draft' in source ? source.draft : source.review}.count`;
  try {
    const extended = await ('draft' in source
      ? withDraft(run, plan, folder, source.draft)
      : withFixes(run, plan, folder, source.review));
    const added = extended.tasks.filter(({ id }) => !plan.graph.byId.has(id));
    if (added.length > 0) {
      folder.write(note, String(added.length));
      const why = 'draft' in source ? "the PRD's unmet requirements" : "the review's findings";
      await commitPlan(run, plan.documents, extended.documents, `Add tasks for ${why}`);
      run.journal.append(note, {
        event: 'notice',
        message: `Added ${plural(added.length, 'task')} for ${why}: ${listed(added.map(({ id }) => id))}.`,
      });
    }
  } catch (error) {
    if (!(error instanceof UnsupportedEditError)) throw error;
    run.journal.append(note, {
      event: 'warning',
      type: 'plan',
      message: `Cannot add those tasks to the plan: ${error.message}.`,
    });
  }
  return { added: Number(folder.read(note) ?? 0) };
}
