import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import * as z from 'zod';
import { Host } from '../../../activities/remote/host.ts';
import type { AdaptSpec } from '../../../activities/remote/runs.ts';
import { UserError } from '../../../domain/errors.ts';
import { providersOf } from '../../../domain/run/spec.ts';
import { listed, slug } from '../../../domain/text.ts';
import { hasSearchAttributes } from '../../../worker/engine/namespace.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import type { Telemetry } from '../../../worker/telemetry.ts';
import { JsonFile } from '../../../workspace/files.ts';
import { Git } from '../../../workspace/git/git.ts';
import { GIT_FOR_MERGING } from '../../../workspace/git/merge.ts';
import { identify, identitySchema, isAlive } from '../../../workspace/process/identity.ts';
import type { Repository } from '../../../workspace/remote/repository.ts';
import { TeamBackend } from '../forge/team-backend.ts';
import { openSettings } from '../plan/project.ts';
import { preflight } from '../preflight/index.ts';
import { requireGit, requireIdentity } from '../preflight/repository.ts';
import { chooseSandbox } from '../preflight/sandbox.ts';
import { requireCluster, withCluster } from './cluster.ts';
import { adoptConsent } from './consent.ts';
import { type Describe, openRun } from './open.ts';

const CLONE_MS = 2 * 3_600_000;
const hostSchema = z.object({ version: z.literal(1), name: z.string(), worker: identitySchema.nullable() });

/**
 * Adapts a run's spec to this host's providers and sandbox. The checks, gates, limits and prompts stay as
 * they were set by the host that started the run.
 */
const adaptSpec: AdaptSpec = async (shared, manifest) => {
  await adoptConsent(shared.options.cwd, manifest);
  const [provider, ...fallback] = shared.providers.map(({ name }) => name);
  const options = { ...shared.options, provider, fallback };
  const { sandbox } = await chooseSandbox(openSettings(options).settings.sandbox);
  try {
    const { providers, reviewer, crews, keyVariables } = (await preflight(options)).spec;
    const spec = { ...shared, sandbox, providers, reviewer, crews, keyVariables };
    const missing = providersOf(shared).filter(
      ({ name }) => !providersOf(spec).some((own) => own.name === name),
    );
    if (missing.length === 0) return { spec, agentsUnavailable: null };
    throw new UserError(
      `This host's settings do not have ${listed(missing.map(({ name }) => name))}.`,
      'Give every worker of a repository the same providers.',
    );
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { spec: { ...shared, sandbox }, agentsUnavailable: error };
  }
};

/**
 * Registers this process as the host's only worker, and returns the host's name. The name, and so the host's
 * own task queue, stays the same across restarts.
 */
function claimHost(repository: Repository): Promise<string> {
  const file = new JsonFile(repository.path('host.json'), hostSchema);
  return withLock(file.path, async () => {
    const { name = `${slug(hostname(), 30)}-${randomBytes(3).toString('hex')}`, worker = null } =
      file.read() ?? {};
    if (isAlive(worker))
      throw new UserError(
        `Another \`ralph worker\` (pid ${worker.pid}) serves ${repository.name} from this RALPH_HOME.`,
        'Give the running worker more --slots, or start this worker with a different RALPH_HOME.',
      );
    file.write({ version: 1, name, worker: identify(process.pid) ?? null });
    return name;
  });
}

/** Makes the bare clone from which each branch's clone is made, unless it exists already. */
async function cloneOnce(repository: Repository): Promise<string> {
  const seed = repository.path('seed.git');
  if (existsSync(seed)) return seed;
  const draft = `${seed}.new`;
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { recursive: true });
  await repository.run(new Git(draft), ['clone', '--quiet', '--bare', '--', repository.url, '.'], CLONE_MS);
  renameSync(draft, seed);
  return seed;
}

/** Serves the repository as one of a team's workers, until the worker has drained. */
export async function serveRepository(
  repository: Repository,
  { slots, describe, ...telemetry }: Telemetry & { slots: number; describe: Describe },
): Promise<void> {
  if (/^https?:\/\/[^/]*:[^/]*@/.test(repository.url))
    throw new UserError(
      'The URL has a password in it, which agents could read in the clone.',
      'Remove the password, and configure a git credential helper. See `ralph help teams`.',
    );
  const target = requireCluster();
  repository.home.create();
  const git = new Git(repository.home.dir);
  await requireGit(git, GIT_FOR_MERGING, ' for a worker');
  await requireIdentity(git);
  const name = await claimHost(repository);
  // Imported here, so that importing the API does not load Temporal's native code.
  const { serveHost } = await import('../../../worker/remote/worker.ts');
  const { installRuntime } = await import('../../../worker/telemetry.ts');
  installRuntime(telemetry);
  await withCluster(repository, async (client) => {
    await client.workflowService.describeNamespace({ namespace: target.namespace });
    // Register the search attributes now, so that they are ready for the first run.
    await hasSearchAttributes(client);
    const seed = await cloneOnce(repository);
    // Check for push access. A worker that could only fetch would take tasks and never finish them.
    await repository.run(new Git(seed), [
      'push',
      '--dry-run',
      '--no-verify',
      repository.url,
      `:${repository.refs}/trial`,
    ]);
    const host = new Host(repository, name, { slots, seed, adaptSpec });
    const backend = new TeamBackend(host.runs, client, seed);
    await serveHost(host, target, client, {
      backend,
      openRun: (request) => openRun({ host, client, describe }, request),
    });
  });
}
