// GitHub's times are whole seconds, so the order of two things that happened in the same second is unknown.
import * as z from 'zod';
import type { Forge, Issue } from '../../domain/forge/forge.ts';
import type { GitHubApi } from './http/api.ts';
import { sameName } from './locate.ts';
import { author, time } from './schemas.ts';

type IssueText = Pick<Issue, 'title' | 'body'>;

/** GitHub drops revisions from the middle of a longer history. */
const MOST_REVISIONS = 100;

const eventSchema = z.object({
  event: z.string(),
  actor: author,
  created_at: time,
  label: z.object({ name: z.string() }).optional(),
  rename: z.object({ from: z.string() }).optional(),
});

/** Only GraphQL has the revisions of a body. `diff` is, despite its name, the whole text after the edit. */
const REVISIONS = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      title
      body
      lastEditedAt
      userContentEdits(first: ${MOST_REVISIONS}) { nodes { editedAt deletedAt diff } }
    }
  }
}`;
const revisionSchema = z.object({
  editedAt: time,
  deletedAt: z.string().nullable(),
  diff: z.string().nullable(),
});
const historySchema = z.object({
  title: z.string(),
  body: z.string(),
  lastEditedAt: time.nullable(),
  userContentEdits: z.object({ nodes: z.array(revisionSchema) }).nullable(),
});

/** Oldest first. */
async function eventsOf(api: GitHubApi, number: number): Promise<z.infer<typeof eventSchema>[]> {
  const events = await api.list(`${api.repo}/issues/${number}/events`, z.array(eventSchema));
  return events.sort((a, b) => a.created_at - b.created_at);
}

export async function labelling(
  api: GitHubApi,
  number: number,
  label: string,
): ReturnType<Forge['labelling']> {
  const last = (await eventsOf(api, number)).findLast((one) => sameName(one.label?.name ?? '', label));
  // If the last event is a removal, GitHub has not yet recorded who added the label again.
  return last?.event === 'labeled' ? { by: last.actor, at: last.created_at } : null;
}

function bodyAt(history: z.infer<typeof historySchema>, createdAt: number, second: number): string | null {
  const { body, lastEditedAt, userContentEdits } = history;
  if (lastEditedAt === null || lastEditedAt < second) return body;
  const revisions = (userContentEdits?.nodes ?? []).toSorted((a, b) => b.editedAt - a.editedAt);
  const isComplete =
    revisions.length < MOST_REVISIONS &&
    revisions.some(({ editedAt, diff }) => editedAt === lastEditedAt && (diff ?? '') === body);
  const [then, before] = revisions.filter(({ editedAt }) => editedAt <= second);
  if (!isComplete || !then || then.deletedAt || then.editedAt === before?.editedAt) return null;
  const isOriginal = !before && then.editedAt === createdAt && then.editedAt < lastEditedAt;
  return then.editedAt < second || isOriginal ? then.diff : null;
}

async function readTextAt(api: GitHubApi, issue: Issue, second: number): Promise<IssueText | null> {
  const [owner, name] = api.location.upstream.name.split('/');
  const { repository } = await api.graphql(
    REVISIONS,
    { owner, name, number: issue.number },
    z.object({ repository: z.object({ issue: historySchema }) }),
  );
  const body = bodyAt(repository.issue, issue.createdAt, second);
  // Events are read after the title, so that they include any rename that led to it.
  const next = (await eventsOf(api, issue.number)).find(
    ({ rename, created_at }) => rename && created_at >= second,
  );
  if (body === null || next?.created_at === second) return null;
  return { title: next?.rename?.from ?? repository.issue.title, body };
}

export async function issueTextAt(api: GitHubApi, issue: Issue, at: number): Promise<IssueText | null> {
  const second = Math.floor(at / 1000) * 1000;
  const session = await api.session();
  // GraphQL has no conditional requests.
  const key = `${issue.url} at ${second} as of ${issue.updatedAt}`;
  const known = session.recall(key) as IssueText | null | undefined;
  if (known !== undefined) return known;
  const text = await readTextAt(api, issue, second);
  session.remember(key, text);
  return text;
}
