import type { BacklogObservation, ItemObservation } from '../../../domain/backlog/next-steps.ts';
import { type BacklogInput, type BacklogItem, runOfIssue } from '../../../domain/backlog/state.ts';
import { runOfRound } from '../../../domain/follow/state.ts';
import { type ForgeContext, progressOf, today } from '../context.ts';
import { discussionOf } from '../issue-text.ts';
import { examineWaiting } from './waiting.ts';

async function observeItem(
  context: ForgeContext,
  item: BacklogItem,
  wanted: boolean,
): Promise<ItemObservation> {
  const { number, stage, pull, lastComment } = item;
  const hasFollow = pull && (stage === 'following' || (stage === 'stopped' && wanted));
  const follow = (hasFollow && (await context.backend.readFollow(pull.number))?.state) || null;
  const hasPipeline = stage === 'working' || stage === 'queued' || stage === 'needs_person';
  const run = hasPipeline ? runOfIssue(item) : follow?.round && runOfRound(follow.number, follow.round);
  const awaitsAnswer = wanted && (stage === 'needs_person' || stage === 'ended');
  return {
    number,
    wanted,
    follow,
    run: run ? await progressOf(context, run) : null,
    answered: awaitsAnswer && (await discussionOf(context, number)).some(({ id }) => id > lastComment),
  };
}

export async function observeBacklog(
  context: ForgeContext,
  input: BacklogInput,
): Promise<BacklogObservation> {
  const labelled = await context.forge.issuesLabelled(input.rules.label);
  const wanted = new Set(labelled.map(({ number }) => number));
  const items: ItemObservation[] = [];
  for (const item of input.state.items) items.push(await observeItem(context, item, wanted.has(item.number)));
  return { date: today(), items, ...(await examineWaiting(context, labelled, input)) };
}
