import { isCancellation, setCurrentDetails } from '@temporalio/workflow';
import type { AttemptRequest } from '../activities/contract.ts';
import {
  type Interruption,
  type Landed,
  projectCheckBinds,
  type Refusal,
  refusal,
  tasksOf,
  type Unproved,
} from '../domain/attempt.ts';
import { budgetAfter } from '../domain/budget.ts';
import { type Checked, type Inspection, proofOf, reasonsToReview } from '../domain/proof.ts';
import { escapeMarkdown, oneLine } from '../domain/text.ts';
import { addUsage, NO_USAGE, type Usage } from '../domain/usage.ts';
import { perform } from './activities.ts';

/** A formatter settles in one round; a hook that rewrites the code every time never lets it land. */
const HOOK_ROUNDS = 3;
const REVIEW_TRIES = 2;

type Refused = { kind: 'refused'; approvable?: boolean } & Refusal;
export type Judgement = Landed | Refused | (Interruption & { reviewing: true });

interface Passed extends Checked {
  kind: 'passed';
  taskIds: string[];
  unproved: Unproved[];
  flaky: boolean;
}

/** Takes an attempt's files through gates → checks → the base's tests → review → landing. */
export class Trial {
  /** By the attempt's agents so far. */
  usage: Usage = NO_USAGE;
  private reviews = 0;

  constructor(private readonly request: AttemptRequest) {}

  /** `approved`: a person has settled whatever a reviewer would be asked. */
  async hold(first: Inspection, { approved = false } = {}): Promise<Judgement> {
    const { request } = this;
    const { order } = request;
    let judged: 'reviewed' | 'approved' | null = approved ? 'approved' : null;
    let inspection = first;
    for (let round = 0; round < HOOK_ROUNDS; round++) {
      if (inspection.refusal) return { kind: 'refused', ...inspection.refusal };
      const checked = await this.check(inspection);
      if (checked.kind === 'refused') return checked;
      const { taskIds, unproved, flaky, projectPassed } = checked;
      const { tree } = inspection;

      // What the user's own hook rewrites is checked again, but not reviewed again.
      const about = judged ? [] : reasonsToReview(order, inspection, checked);
      const objection = about.length > 0 && (await this.review(tree, taskIds, about));
      if (objection) return objection;
      if (about.length > 0) judged = 'reviewed';

      const proof = proofOf(order, checked, judged);
      const landing = await perform('land', 'Commit and land', {
        ...request,
        tree,
        taskIds,
        proof,
        approved,
      });
      if (landing.kind === 'landed')
        return { ...landing, projectGreen: projectPassed, taskIds, unproved, flaky, proof };
      if (landing.kind === 'refused') return landing;
      ({ inspection } = landing);
    }
    return { kind: 'refused', ...refusal('a commit hook rewrites the code on every commit') };
  }

  private async check(inspection: Inspection): Promise<Passed | Refused> {
    const { request } = this;
    const { order } = request;
    const { tree, baselines, exempt } = inspection;
    const run = (taskId: string | null, on = tree) => {
      const name = taskId === null ? 'Project check' : `The check of ${oneLine(taskId, 60)}`;
      const baseline = on !== tree;
      const summary = escapeMarkdown(baseline ? `${name}, with the base's tests` : name);
      return perform('runCheck', summary, { ...request, tree: on, taskId, baseline });
    };

    setCurrentDetails('Running the checks.');
    const passed: (string | null)[] = [];
    const unproved: Unproved[] = [];
    let flaky = false;
    for (const task of tasksOf(order).filter(({ hasOwnCheck }) => hasOwnCheck)) {
      const verdict = await run(task.id);
      if (!verdict.passed) unproved.push({ task, ...verdict.refusal });
      else if (!exempt.includes(task.id)) passed.push(task.id);
      flaky ||= verdict.passed && !!verdict.flaky;
    }
    const taskIds = tasksOf(order).flatMap(({ id }) =>
      unproved.some(({ task }) => task.id === id) ? [] : id,
    );
    const [first] = unproved;
    if (first && taskIds.length === 0)
      return { kind: 'refused', reason: first.reason, signature: first.signature };

    const hasCheck = order.projectCheck !== 'none';
    const project =
      (hasCheck || inspection.addsCheck) && !inspection.documentationOnly ? await run(null) : undefined;
    if (project?.passed === false && projectCheckBinds(order)) return { kind: 'refused', ...project.refusal };
    if (project?.passed && hasCheck) passed.push(null);
    flaky ||= !!project?.passed && !!project.flaky;

    const late = inspection.lateGates
      ? await perform('applyLateGates', 'Coverage', { ...request, tree })
      : undefined;
    if (late?.passed === false) return { kind: 'refused', ...late.refusal };

    let failsAtBase = false;
    for (const taskId of baselines.length > 0 ? passed : []) {
      let holds = false;
      for (const baseline of baselines) holds ||= (await run(taskId, baseline)).passed;
      failsAtBase = !holds;
      if (failsAtBase) break;
    }
    return { kind: 'passed', taskIds, unproved, flaky, failsAtBase, projectPassed: project?.passed ?? null };
  }

  /** Returns what stands in the way, if the reviewer does not approve. No verdict is never an approval. */
  private async review(tree: string, taskIds: string[], about: string[]): Promise<Judgement | undefined> {
    const { request } = this;
    setCurrentDetails(`A reviewer decides: ${escapeMarkdown(about.join('; '))}.`);
    for (let tries = 1; ; tries++) {
      const allowance = budgetAfter(request.order.allowance, this.usage);
      const spent = [allowance.costUsd, allowance.tokens].some((left) => left !== null && left <= 0);
      if (spent) return { kind: 'over_budget', reviewing: true };
      const { outcome, usage } = await perform('review', 'Review', {
        ...request,
        tree,
        taskIds,
        about,
        allowance,
        number: ++this.reviews,
      }).catch((error) => {
        if (!isCancellation(error)) throw error;
        return { outcome: { kind: 'stopped' } as const, usage: NO_USAGE };
      });
      this.usage = addUsage(this.usage, usage);
      if (outcome.kind === 'approved') return undefined;
      if (outcome.kind === 'failed' && tries < REVIEW_TRIES) continue;
      if (!('reason' in outcome) || outcome.kind === 'busy' || outcome.kind === 'unusable')
        return { ...outcome, reviewing: true };
      const said = outcome.kind === 'failed' ? 'gave no verdict' : 'rejected it';
      const reason = `${about[0]}, and the reviewer ${said}: ${outcome.reason}`;
      // Tasks that a reviewer rejects each for its own reason do not share a cause.
      const signature = outcome.kind === 'failed' ? 'no verdict' : `${request.order.task.id}: ${about[0]}`;
      return { kind: 'refused', reason, signature, approvable: true };
    }
  }
}
