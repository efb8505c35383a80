// Starts and continues the pipeline of one issue, and hands its pull request on to be followed.
import { commandsToContinue } from '../../../domain/backlog/continuation.ts';
import {
  type BacklogInput,
  type BacklogItem,
  dayLeftUsd,
  newItem,
  runOfIssue,
} from '../../../domain/backlog/state.ts';
import { describeWaiting } from '../../../domain/backlog/text.ts';
import { Obstacle, UserError } from '../../../domain/errors.ts';
import { budgetOptions, followInput, withCostAtMost } from '../../../domain/follow/state.ts';
import type { Issue } from '../../../domain/forge/forge.ts';
import { issueObjective } from '../../../domain/forge/issue-objective.ts';
import { visibleTitle } from '../../../domain/forge/trust.ts';
import type { PipelineJob } from '../../../domain/run/spec.ts';
import { estimatedCost, NO_USAGE } from '../../../domain/run/spending/usage.ts';
import { oneLine } from '../../../domain/text.ts';
import { maskInstructions } from '../../../workspace/secrets/mask.ts';
import { type ForgeContext, progressOf, today } from '../context.ts';
import { digestOfIssue, discussionOf } from '../issue-text.ts';
import { vettedText } from './waiting.ts';

/** An issue whose text and comments are shorter than this gets one planning call. */
const SMALL_CHARACTERS = 2000;

/** Each new start on an issue gets a branch that has had no pull request, unless an open one can be taken over. */
async function firstItem({ forge }: ForgeContext, issue: Issue): Promise<BacklogItem> {
  for (let count = 1; ; count++) {
    const branch = `ralph/issue-${issue.number}${count > 1 ? `-${count}` : ''}`;
    const pulls = await forge.pullRequestsOf(branch);
    const open = pulls.find(({ state }) => state === 'open');
    const item = newItem({ ...issue, title: oneLine(issue.title, 100) }, branch);
    if (open) return { ...item, pull: { number: open.number, url: open.url } };
    if (pulls.length === 0) return item;
  }
}

export async function workOnIssue(
  context: ForgeContext,
  input: BacklogInput,
  number: number,
): Promise<BacklogItem> {
  const { forge, backend, spec } = context;
  const { rules, state } = input;
  const issue = await forge.issue(number);
  if (!issue) throw new Obstacle(`Issue ${number} is gone.`, 'It is left out from now on.');
  const known = state.items.find((item) => item.number === number);
  const startsOver = !known || known.stage === 'ended' || (known.stage === 'stopped' && !known.pull);
  const found = startsOver ? await firstItem(context, issue) : known;
  const before = known?.branch === found.branch ? { ...known, pull: found.pull } : found;
  const item: BacklogItem = {
    ...before,
    stage: 'working',
    summary: 'getting ready',
    questions: [],
    holdsBacklog: false,
  };
  const name = runOfIssue(item);
  const run = await progressOf(context, name);
  if (item.pull && (!run || run.state === 'done')) return followIssue(context, input, item);

  const comments = await discussionOf(context, number);
  const lastComment = comments.at(-1)?.id ?? 0;
  const current = { lastComment, text: digestOfIssue(issue) };
  if (run?.state === 'running') return { ...item, lastComment, issueRead: item.issueRead ?? current };
  const text = await vettedText(context, issue, rules.label);
  if (typeof text === 'string') {
    const summary = describeWaiting({ hold: text, blockers: [] }, rules.label);
    return { ...item, stage: 'needs_person', summary, lastComment };
  }
  const objective = maskInstructions(issueObjective({ number, ...text }, comments));
  const job: PipelineJob = {
    kind: 'pipeline',
    ...spec.pipeline,
    title: oneLine(maskInstructions(visibleTitle(text.title)), 100),
    objective,
    issue: number,
    planApproved: true,
    small: objective.length < SMALL_CHARACTERS,
  };
  const dayLeft = dayLeftUsd(input, today());
  const budget = withCostAtMost(
    rules.budget,
    dayLeft === null ? null : estimatedCost(run?.usage ?? NO_USAGE) + dayLeft,
  );
  const answers = comments.filter(({ id }) => id > (item.issueRead?.lastComment ?? item.lastComment));
  const answer = {
    id: lastComment,
    text: maskInstructions(issueObjective({ number, title: '', body: '' }, answers)),
  };
  try {
    await backend.stopRun(name);
    const commands = run ? commandsToContinue(run, answers.length > 0 ? answer : null) : undefined;
    await backend.startRun(spec, { ...spec.options, ...budgetOptions(budget), ...name, job }, commands);
    // A pipeline that has a plan does not read its objective again.
    const earlier = run?.setAside ? item.issueRead : null;
    return {
      ...item,
      lastComment,
      issueRead: earlier ? { ...earlier, ...(commands?.length && { lastComment }) } : current,
    };
  } catch (error) {
    if (!(error instanceof UserError) || error instanceof Obstacle) throw error;
    // Whatever keeps a new pipeline from starting, such as a missing key, would stop every other issue too.
    return {
      ...item,
      stage: 'needs_person',
      summary: `${error.message} ${error.next}`,
      holdsBacklog: !run,
      lastComment,
    };
  }
}

export async function followIssue(
  context: ForgeContext,
  { spec, rules }: BacklogInput,
  item: BacklogItem,
): Promise<BacklogItem> {
  const { backend } = context;
  const { pull, number: issue, title, issueRead } = item;
  if (!pull) return item;
  const { usage = item.usage, spentMs = 0 } = (await progressOf(context, runOfIssue(item))) ?? {};
  const { label, maxIssues, maxPulls, dailyCostUsd, ...followRules } = rules;
  const start = { ...pull, title, issue, issueRead, inBacklog: true, usage, spentMs };
  await backend.start(
    followInput(start, { spec, rules: followRules }, await backend.readFollow(pull.number)),
  );
  return { ...item, stage: 'following', summary: 'Waiting for CI.', usage };
}
