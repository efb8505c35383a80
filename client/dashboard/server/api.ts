// The requests that the dashboard's page and the extension make.
import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import * as z from 'zod';
import { PERSON_ACTIONS } from '../../api/actions/person.ts';
import { previewStart } from '../../api/actions/start-form.ts';
import { ACTIONS, type ActionContext } from '../../api/actions.ts';
import { UserError } from '../../api/errors.ts';
import { readFilePage } from '../../api/evidence/run-file.ts';
import type { TaskEdges } from '../../api/plan/tasks.ts';
import { describeRuns } from '../../api/status/runs/run-list.ts';
import { readStats } from '../../api/status/stats.ts';
import { RunFeed } from '../../api/status/views/feed.ts';
import { readBranchFindings } from '../../api/status/views/findings.ts';
import { inRun } from '../../api/status/views/shown-run.ts';
import { listShownTasks, readTaskPage } from '../../api/status/views/task-page.ts';

const MAX_FEEDS = 8;
const PAGE_ACTIONS = { ...ACTIONS, ...PERSON_ACTIONS };
export type PageAction = keyof typeof PAGE_ACTIONS;

const offset = z.coerce.number().int().min(0).optional().catch(undefined);
const runOf = (c: Context): string | undefined => c.req.query('run') || undefined;
const bodyOf = (c: Context): Promise<unknown> => c.req.json().catch(() => null);

function refuseLargeBody(): never {
  throw new UserError(
    'The request is larger than 1 MB.',
    'Put the text in a file, and mention the file instead.',
  );
}

export function apiRoutes(project: ActionContext): Hono {
  const api = new Hono();
  const feeds = new Map<string | undefined, RunFeed>();
  /** Answers a request about the run that it names, or else about the latest run. */
  const ofRun = (answer: (c: Context, context: ActionContext) => Promise<object>) => async (c: Context) =>
    c.json(await inRun(project, runOf(c), (context) => answer(c, context)));

  api.get(
    '/updates',
    ofRun((c, context) => {
      const run = runOf(c);
      if (!feeds.has(run) && feeds.size >= MAX_FEEDS) for (const id of feeds.keys()) if (id) feeds.delete(id);
      const feed = feeds.get(run) ?? new RunFeed(context, run);
      feeds.set(run, feed);
      return feed.next(offset.parse(c.req.query('since')) ?? 0, c.req.raw.signal);
    }),
  );
  api.get('/edges', async (c) => {
    const tasks = await listShownTasks(project);
    return c.json(
      tasks.map(({ id, dependsOn, parentId }) => ({ id, dependsOn, parentId })) satisfies TaskEdges,
    );
  });
  api.get(
    '/task',
    ofRun((c, context) => readTaskPage(context, c.req.query('id') ?? '', runOf(c))),
  );
  api.get(
    '/findings',
    ofRun((c, context) => readBranchFindings(context, runOf(c))),
  );
  api.get('/runs', async (c) => c.json(await describeRuns(project)));
  api.get('/stats', async (c) => c.json(await readStats(project.checkout, project.cwd)));
  api.get('/file', (c) => {
    const { name = '', before, from, tail, find, raw } = c.req.query();
    const where = { before: offset.parse(before), from: offset.parse(from), tail: !!tail, find, raw: !!raw };
    return c.json(readFilePage(project, name, where));
  });

  api.post('*', bodyLimit({ maxSize: 1 << 20, onError: refuseLargeBody }));
  api.post('/preview', async (c) => c.json(await previewStart.run(project, await bodyOf(c))));
  for (const [name, action] of Object.entries(PAGE_ACTIONS))
    api.post(
      `/${name}`,
      ofRun(async (c, context) => ({ message: await action.run(context, await bodyOf(c)) })),
    );
  return api;
}
