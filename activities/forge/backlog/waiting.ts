// Which of the labelled issues can be taken, and in what order.
import { blockersNamedIn, inBacklogOrder } from '../../../domain/backlog/order.ts';
import type { BacklogInput, BacklogItem, WaitingIssue } from '../../../domain/backlog/state.ts';
import type { Issue } from '../../../domain/forge/forge.ts';
import { isTrusted } from '../../../domain/forge/trust.ts';
import { oneLine } from '../../../domain/text.ts';
import type { ForgeContext } from '../context.ts';

type Reader = Pick<ForgeContext, 'forge' | 'spec'>;
type IssueText = Pick<Issue, 'title' | 'body'>;

/** Each issue costs a few requests, so a long backlog is examined only as far as is needed. */
const EXAMINED = { least: 20, most: 200 };
const TEXTS_KEPT = 500;

// Two requests are not free to repeat: that for an issue's earlier text, and that for an issue that does not exist.
const missingIssues = new Set<string>();
const earlierTexts = new Map<string, IssueText | null>();

/** The text that agents may read: that of a trusted author, or else as it read when a trusted person added the label. */
export async function vettedText(
  { forge, spec }: Reader,
  issue: Issue,
  label: string,
): Promise<IssueText | 'unvetted' | 'edited'> {
  if (await isTrusted(forge, issue.author, spec.bots)) return issue;
  const labelling = await forge.labelling(issue.number, label);
  if (!labelling || !(await isTrusted(forge, labelling.by, spec.bots))) return 'unvetted';
  const key = `${issue.url} ${labelling.at}`;
  if (!earlierTexts.has(key)) {
    if (earlierTexts.size >= TEXTS_KEPT) earlierTexts.clear();
    earlierTexts.set(key, await forge.issueTextAt(issue, labelling.at));
  }
  return earlierTexts.get(key) ?? 'edited';
}

async function blockersOf(
  { forge }: Reader,
  issue: Issue,
  text: IssueText,
  items: readonly BacklogItem[],
): Promise<string[]> {
  const blockers = await forge.blockers(issue.number);
  for (const number of blockersNamedIn(text.body)) {
    const key = `${issue.url} ${issue.updatedAt} ${number}`;
    if (number === issue.number || blockers.some((one) => one.number === number) || missingIssues.has(key))
      continue;
    const named = await forge.issue(number);
    if (named) blockers.push(named);
    else missingIssues.add(key);
  }
  // A merge closes its issue at once, but may yet be reverted.
  const isWatched = (number: number | null): boolean =>
    items.some((item) => item.number === number && item.stage === 'following');
  return blockers
    .filter(({ number, state }) => state !== 'completed' || isWatched(number))
    .map(
      ({ number, url, state }) =>
        `${number === null ? url : `#${number}`}${state === 'dropped' ? ' (closed without a merge)' : ''}`,
    );
}

export async function examineWaiting(
  reader: Reader,
  labelled: readonly Issue[],
  { rules, state: { items } }: Pick<BacklogInput, 'rules' | 'state'>,
): Promise<{ waiting: WaitingIssue[]; waitingCount: number }> {
  const taken = new Set(items.map(({ number }) => number));
  const ordered = inBacklogOrder(labelled.filter(({ number }) => !taken.has(number)));
  const waiting: WaitingIssue[] = [];
  let ready = 0;
  for (const [index, issue] of ordered.slice(0, EXAMINED.most).entries()) {
    if (index >= EXAMINED.least && ready >= rules.maxIssues) break;
    const text = await vettedText(reader, issue, rules.label);
    const blockers = typeof text === 'string' ? [] : await blockersOf(reader, issue, text, items);
    const hold = typeof text === 'string' ? text : blockers.length > 0 ? 'blocked' : null;
    if (hold === null) ready++;
    if (hold === null || index < EXAMINED.least)
      waiting.push({
        number: issue.number,
        title: oneLine(issue.title, 100),
        url: issue.url,
        hold,
        blockers: blockers.slice(0, 10),
      });
  }
  return { waiting, waitingCount: ordered.length };
}
