import { setTimeout as sleep } from 'node:timers/promises';
import { Obstacle, UserError } from '../../../domain/errors.ts';
import type { PlanEdit } from '../../../domain/plan/task.ts';
import { listed, shellQuote } from '../../../domain/text.ts';
import { bookkeepingMessage } from '../../../workspace/git/commits/convention.ts';
import { commitFiles } from '../../../workspace/git/commits/files.ts';
import { applyEdit } from '../../../workspace/plan/edit.ts';
import { type PlanStore, sameDocuments } from '../../../workspace/plan/files/store.ts';
import type { Documents } from '../../../workspace/plan/format.ts';
import { UnsupportedEditError } from '../../../workspace/plan/format.ts';
import { mergeTexts, statusCorrections } from '../../../workspace/plan/merge.ts';
import { requireValid } from '../../../workspace/plan/read.ts';
import { requireNoNewSecrets } from '../../../workspace/secrets/contents.ts';
import type { RunContext } from '../../context.ts';
import type { SyncRequest } from '../../contract.ts';
import type { BranchTips } from './branch-tips.ts';

const SETTLE_MS = 300;

export interface CommittedEdits {
  head: string;
  /** The user's documents, if all their edits are now on the run's branch, so that they may be overwritten. */
  absorbed: Documents | null;
  unedited: string[];
}

/**
 * Commits the user's edits to the plan, and then the edits that the run asks for, each in a separate commit.
 */
export async function commitPlanEdits(
  run: RunContext,
  tips: BranchTips,
  shared: string | null,
  request: SyncRequest,
): Promise<CommittedEdits> {
  const { plans, spec } = run;
  let ours = await plans.at(tips.ours);
  const commit = async (documents: Documents, title: string): Promise<void> => {
    const files = plans.texts(documents, true, ours);
    const before = tips.ours;
    const commits = files.size > 0 || before === null;
    const text = commits ? await bookkeepingMessage(run.git, spec.commitTemplate, title) : '';
    if (commits) await tips.moveOurs(await commitFiles(run.git, before, files, text));
    plans.saveUntracked(documents, ['ours']);
    ours = documents;
    if (tips.ours === before || files.size === 0) return;
    const message = `Committed ${listed([...files.keys()])} separately as ${tips.ours?.slice(0, 7)}: ${text.split('\n')[0]}.`;
    run.journal.append(`plan/${tips.ours}`, { event: 'notice', message });
  };

  // A file in the checkout that has the path of a named pipeline's own plan is from earlier work.
  const ownsPlan = run.checkout.name !== null && spec.options.plan === undefined;
  const visible = run.remote
    ? request.first && run.remote.newPlan
    : (tips.onStartBranch && !ownsPlan) || !spec.files.plan.tracked;
  const edited = visible ? await readEdits(run, tips, ours, shared, request) : null;
  if (edited && ours && (await logsOtherWork(run, tips, edited)))
    edited.merged = { ...edited.merged, progress: ours.progress };
  if (edited && (tips.ours === null || !sameDocuments(edited.merged, ours))) {
    await commit(edited.merged, ours ? 'Update the plan' : 'Add the plan');
    if (plans.wasEditedOn(shared)) plans.recordMergedEdit(shared, edited.theirs);
  }
  if (edited && !sameDocuments(edited.theirs, await plans.at(shared, 'base')))
    plans.saveUntracked(edited.theirs, ['base']);
  if (!ours || tips.ours === null) {
    throw new UserError(
      `The plan ${spec.files.plan.path} is gone.`,
      'Restore it, then run `ralph run` again.',
    );
  }

  const unedited: string[] = [];
  for (const edit of distinctEdits(request.edits)) {
    try {
      const change = await applyEdit(await plans.parse(ours), edit, (documents) => plans.parse(documents));
      if (change) await commit(change.documents, change.subject);
    } catch (error) {
      if (!(error instanceof UnsupportedEditError)) throw error;
      unedited.push(edit.taskId);
      run.journal.append(`unedited/${error.message}`, {
        event: 'warning',
        type: 'plan',
        message: error.message,
      });
    }
  }
  return { head: tips.ours, absorbed: edited?.theirs ?? null, unedited };
}

/**
 * Whether the user's progress log differs from the run's only by commits on the user's branch. A run on a
 * branch of its own does not have those commits, so its log must not list their tasks.
 */
async function logsOtherWork(
  { plans, spec, remote }: RunContext,
  tips: BranchTips,
  { theirs, merged }: { theirs: Documents; merged: Documents },
): Promise<boolean> {
  if (spec.deliver || remote || !spec.files.progress.tracked || spec.files.ownLog || tips.ours === null)
    return false;
  if (merged.progress === (await plans.at(tips.ours))?.progress) return false;
  return theirs.progress === (await plans.at(tips.theirs))?.progress;
}

/** If several edits set the status of the same task, keeps only the last. */
function distinctEdits(edits: readonly PlanEdit[]): PlanEdit[] {
  return [...new Map(edits.map((edit, index) => ['status' in edit ? edit.taskId : index, edit])).values()];
}

/**
 * Merges the user's plan with the run's. Null if the user's is missing or half-saved, so the run keeps the
 * last valid plan.
 */
async function readEdits(
  run: RunContext,
  tips: BranchTips,
  ours: Documents | null,
  shared: string | null,
  { first, afterWait }: SyncRequest,
): Promise<{ theirs: Documents; merged: Documents } | null> {
  const { plans, spec, journal, lastSeenPlan: lastSeen } = run;
  try {
    const theirs = plans.inCheckout();
    if (!theirs) return null;
    if (sameDocuments(theirs, ours)) return { theirs, merged: theirs };
    const base = await plans.at(shared, 'base');
    const unedited = sameDocuments(theirs, base);
    // With `--branch`, the run's plan changes while the user's uncommitted copy does not. Merge that copy only
    // once.
    const known =
      !unedited &&
      !sameDocuments(ours, base) &&
      theirs.objective === ours?.objective &&
      plans.hasMergedEdit(shared, theirs);
    if (ours && known) return { theirs, merged: ours };
    if (ours && unedited && !(await isUndo(plans, shared, ours, theirs))) return { theirs, merged: ours };
    if (!unedited && !first && !sameDocuments(theirs, lastSeen)) {
      // A half-saved Markdown file is a valid plan too, so accept a new edit only once the file has stopped
      // changing.
      await sleep(SETTLE_MS);
      if (!sameDocuments(theirs, plans.inCheckout())) return null;
    }
    run.lastSeenPlan = theirs;
    if (!unedited) plans.recordEditOn(shared);
    const texts = mergeTexts({ base, ours, theirs });

    const candidate = requireValid(
      await plans.parse(unedited ? { ...texts, plan: theirs.plan } : texts),
      spec.files.plan.path,
    );
    // At the start of a run, `commitFiles` refuses a secret and so stops the run. Later the run keeps its last plan.
    if (!first) await requireNoNewSecrets(run.git, tips.ours, plans.texts(candidate.documents, true, ours));
    const versions = {
      base: base && (await plans.parse(base)),
      ours: ours && (await plans.parse(ours)),
      theirs: candidate,
    };
    const corrections = statusCorrections(versions, first ? 'start' : afterWait ? 'waiting' : 'working');
    const unticked = corrections.filter(({ taskId }) => candidate.graph.byId.get(taskId)?.status === 'done');
    if (unticked.length > 0) {
      const message = `An edit to the plan marks ${listed(unticked.map((mark) => mark.taskId))} done. During a run only the checks can; skip a task to leave it out.`;
      journal.append(message, { event: 'warning', type: 'plan', message });
    }
    const keptDone = corrections
      .filter(
        ({ taskId, status }) => status === 'done' && versions.base?.graph.byId.get(taskId)?.status === 'done',
      )
      .map(({ taskId }) => taskId);
    if (keptDone[0] !== undefined) {
      const message = `An edit to the plan reopens ${listed(keptDone)}, which an edit cannot do while agents work. To have a task built again, run \`ralph redo ${shellQuote(keptDone[0])}\`.`;
      journal.append(message, { event: 'warning', type: 'plan', message });
    }
    return { theirs, merged: candidate.mark(corrections) };
  } catch (error) {
    if (!(error instanceof UserError) || error instanceof Obstacle || !ours) throw error;
    const message = `Continuing with the last valid plan. ${error.message}`;
    journal.append(message, { event: 'warning', type: 'plan', message });
    return null;
  }
}

/**
 * Whether the user has undone their earlier edits by restoring the committed plan. It does not count as an
 * undo if a finished task would disappear, as after `git stash`.
 */
async function isUndo(
  plans: PlanStore,
  shared: string | null,
  ours: Documents,
  theirs: Documents,
): Promise<boolean> {
  if (!plans.wasEditedOn(shared)) return false;
  const { byId } = (await plans.parse(theirs)).graph;
  return (await plans.parse(ours)).tasks.every((task) => task.status !== 'done' || byId.has(task.id));
}
