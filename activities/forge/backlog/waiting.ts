// Which of the labelled issues can be taken, and in what order.
import { blockersNamedIn, inBacklogOrder, waitsForItself } from '../../../domain/backlog/order.ts';
import type { BacklogInput, BacklogItem, WaitingIssue } from '../../../domain/backlog/state.ts';
import type { Issue } from '../../../domain/forge/forge.ts';
import { isTrusted } from '../../../domain/forge/trust.ts';
import { listed, oneLine } from '../../../domain/text.ts';
import type { ForgeContext } from '../context.ts';

type Reader = Pick<ForgeContext, 'forge' | 'spec'>;
type IssueText = Pick<Issue, 'title' | 'body'>;

/** Each issue costs a few requests, so a long backlog is examined only as far as is needed. */
const EXAMINED = { least: 20, most: 200 };
const TEXTS_KEPT = 500;

// These two are cached, because repeating their requests would count against the rate limit.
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

interface Blocker {
  /** Null for an issue of another repository. */
  number: number | null;
  url: string;
  state: Issue['state'] | 'missing';
}

async function blockersOf(
  { forge }: Reader,
  issue: Issue,
  text: IssueText,
  items: readonly BacklogItem[],
): Promise<Blocker[]> {
  const blockers: Blocker[] = await forge.blockers(issue.number);
  for (const number of blockersNamedIn(text.body)) {
    if (number === issue.number || blockers.some((one) => one.number === number)) continue;
    const key = `${issue.url} ${issue.updatedAt} ${number}`;
    const named = missingIssues.has(key) ? null : await forge.issue(number);
    if (!named) missingIssues.add(key);
    blockers.push(named ?? { number, url: '', state: 'missing' });
  }
  // A merge closes its issue at once, but may yet be reverted.
  const isWatched = (number: number | null): boolean =>
    items.some((item) => item.number === number && item.stage === 'following');
  return blockers.filter(({ number, state }) => state !== 'completed' || isWatched(number));
}

const NEVER_MERGED: Partial<Record<Blocker['state'], string>> = {
  dropped: 'which was closed without a merge',
  missing: 'which does not exist',
};

function holdFor(blockers: readonly Blocker[], isCircular: boolean): Pick<WaitingIssue, 'hold' | 'blockers'> {
  const nameOf = ({ number, url }: Blocker): string => (number === null ? url : `#${number}`);
  const never = blockers.find(({ state }) => NEVER_MERGED[state]);
  const names = blockers.slice(0, 10).map(nameOf);
  if (never) return { hold: 'stuck', blockers: [`${nameOf(never)}, ${NEVER_MERGED[never.state]}`] };
  if (isCircular) return { hold: 'stuck', blockers: [`${listed(names)}, and so for itself`] };
  return { hold: blockers.length > 0 ? 'blocked' : null, blockers: names };
}

export async function examineWaiting(
  reader: Reader,
  labelled: readonly Issue[],
  { rules, state: { items } }: Pick<BacklogInput, 'rules' | 'state'>,
): Promise<{ waiting: WaitingIssue[]; waitingCount: number }> {
  const taken = new Set(items.map(({ number }) => number));
  const ordered = inBacklogOrder(labelled.filter(({ number }) => !taken.has(number)));
  const examined: { issue: Issue; refusal: 'unvetted' | 'edited' | null; blockers: Blocker[] }[] = [];
  let ready = 0;
  for (const [index, issue] of ordered.slice(0, EXAMINED.most).entries()) {
    if (index >= EXAMINED.least && ready >= rules.maxIssues) break;
    const text = await vettedText(reader, issue, rules.label);
    const refusal = typeof text === 'string' ? text : null;
    const blockers = typeof text === 'string' ? [] : await blockersOf(reader, issue, text, items);
    const isReady = !refusal && blockers.length === 0;
    ready += Number(isReady);
    if (isReady || index < EXAMINED.least) examined.push({ issue, refusal, blockers });
  }
  const graph = new Map(
    examined.map(({ issue, blockers }) => [issue.number, blockers.flatMap(({ number }) => number ?? [])]),
  );
  const waiting = examined.map(({ issue: { number, title, url }, refusal, blockers }) => ({
    ...{ number, title: oneLine(title, 100), url },
    ...(refusal ? { hold: refusal, blockers: [] } : holdFor(blockers, waitsForItself(number, graph))),
  }));
  return { waiting, waitingCount: ordered.length };
}
