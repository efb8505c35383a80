import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { specFile } from '../../../activities/agents/builtin/conversation.ts';
import { conversationSpecOf } from '../../../activities/agents/builtin/spec.ts';
import { keyVariablesOf } from '../../../activities/agents/credentials.ts';
import { PROVIDERS } from '../../../activities/agents/providers/index.ts';
import { STEPS } from '../../../activities/worktrees/slot.ts';
import { ranToCompletion } from '../../../domain/agent/conversation/entries.ts';
import type { ConversationSpec } from '../../../domain/agent/conversation/spec.ts';
import { durationMs } from '../../../domain/config/duration.ts';
import type { Settings } from '../../../domain/config/settings.ts';
import { UserError } from '../../../domain/errors.ts';
import type { ProviderSpec } from '../../../domain/run/spec.ts';
import { ignoredSettings } from '../../../workspace/config/settings.ts';
import { projectOf, settingsFolder } from '../../../workspace/plan/files/locate.ts';
import { registerProjectSecrets } from '../../../workspace/secrets/known.ts';
import { realFolder, repositoryRoot } from '../../../workspace/store/checkout.ts';
import { memoryFile } from '../../../workspace/store/conversation/facts.ts';
import { Home } from '../../../workspace/store/home.ts';
import { openSettings } from '../plan/project.ts';
import { builtinOf } from '../preflight/agents/builtin.ts';
import { firstApi, providerSpec, requireCountable } from '../preflight/agents/provider.ts';
import { chooseSandbox } from '../preflight/sandbox.ts';
import { requireTrust } from '../trust/require.ts';
import { resumedOptions } from './resume.ts';
import { AgentSession, findSession, latestSession, type SessionOptions } from './sessions.ts';

export interface SessionRequest extends SessionOptions {
  cwd: string;
  /** The id of the session to resume, or true for the latest session in this folder. */
  resume?: string | true;
  newSession?: boolean;
}

/** A session that is ready to work. */
export interface PreparedSession {
  session: AgentSession;
  spec: ConversationSpec;
  resumed: boolean;
  /** How the permissions of a resumed session differ from its command line, or from its last request. */
  notices: string[];
  confinement: string;
  /** Settings inherited from ralph-coder that have no effect in ralph. */
  unusedSettings: string[];
}

/** The default in the settings is for a run's attempt. In a session, the user can tell the agent to go on. */
const DEFAULT_REQUEST_TURNS = 30;

/** A package in a monorepo uses the nearest settings file above it. */
const nearestSettings = (cwd: string): string => settingsFolder(cwd, repositoryRoot(cwd) ?? cwd) ?? cwd;

function earlierSession(home: Home, { cwd, resume, newSession }: SessionRequest): AgentSession | undefined {
  if (resume !== undefined) return findSession(home, cwd, resume === true ? undefined : resume);
  return !newSession && openSettings({ cwd: nearestSettings(cwd) }).settings.agent.auto_resume
    ? latestSession(home, cwd)
    : undefined;
}

function chooseApi(settings: Settings, { provider, model }: SessionOptions): Promise<ProviderSpec> {
  const named = settings.defaults.provider;
  if (named && PROVIDERS[named].api) return providerSpec(settings, named, '', settings.defaults.model);
  const name = provider === undefined && firstApi(settings);
  if (name) return providerSpec(settings, name, '', named ? model : settings.defaults.model);
  throw new UserError(
    provider
      ? `${provider} is a separate agent CLI, but the built-in agent needs an API provider.`
      : 'The built-in agent needs an API key, and none is set.',
    'Set DEEPSEEK_API_KEY, ANTHROPIC_API_KEY or OPENAI_API_KEY, or see `ralph help agent`.',
  );
}

/** Resolves the provider, settings and sandbox of a new or resumed session, without writing anything. */
export async function prepareSession(wanted: SessionRequest): Promise<PreparedSession> {
  const home = new Home();
  const { cwd: here, resume, newSession, ...given } = wanted;
  const earlier = earlierSession(home, wanted);
  const interrupted = !!earlier && !ranToCompletion(earlier.transcript().state.requestState.end);
  const { options, notices } = earlier
    ? resumedOptions(earlier.record.options, given, interrupted)
    : { options: given, notices: [] };
  const cwd = realFolder(earlier?.record.cwd ?? here);
  const project = openSettings({ ...options, cwd: nearestSettings(cwd) });
  await requireTrust(project);
  const { root, dir, settings } = project;
  const { defaults, agent, timeouts } = settings;
  registerProjectSecrets(root);

  const chosen = await chooseApi(settings, options);
  const setsTurns = Object.hasOwn(project.explicit.defaults ?? {}, 'max_turns');
  const provider = { ...chosen, maxTurns: options.maxTurns ?? chosen.maxTurns };
  const allowance = {
    costUsd: defaults.max_cost ?? null,
    tokens: defaults.max_tokens ?? null,
    timeMs: defaults.max_time === undefined ? null : durationMs(defaults.max_time),
  };
  requireCountable([provider], allowance);
  const { sandbox, confinement } = await chooseSandbox(settings.sandbox, 'the project');

  const session = new AgentSession(home, earlier?.id ?? randomBytes(4).toString('hex'), {
    version: 1,
    cwd,
    root: earlier?.record.root ?? root,
    day: earlier?.record.day ?? new Date().toISOString().slice(0, 10),
    options: { ...options, provider: provider.name, model: provider.model ?? undefined },
  });
  const slot = session.checkout.privatePath('slots', 'session');
  const keyVariables = keyVariablesOf(settings, [provider]);
  const spec = conversationSpecOf(
    {
      id: session.id,
      consentChecked: true,
      provider,
      root: cwd,
      cwd,
      project: defaults.verify === undefined ? projectOf(join(cwd, 'plan'), cwd, root) : dir,
      env: {},
      audience: null,
      allowance,
      bounds: {
        sandbox,
        keyVariables,
        home: home.dir,
        checkout: root,
        work: dir,
        gitDir: null,
        scratch: join(slot, '.scratch'),
      },
      files: { ...session.files, steps: join(slot, STEPS), memory: memoryFile(home, root) },
      checks: defaults.verify === undefined ? null : [defaults.verify.trim()].filter(Boolean),
      excusesOldFailures: options.verify === undefined,
      readOnly: false,
      web: true,
      attended: true,
      unasked: options.noConfirm ? null : agent.allowed_commands,
      allowed: agent.allowed_commands,
      dryRun: !!options.dryRun,
      autoCheckpoint: options.autoCheckpoint ?? agent.auto_checkpoint,
      changeLog: { dir: session.changeLog.dir, repository: repositoryRoot(cwd) ?? null },
      commandTimeoutMs: durationMs(timeouts.check),
      idleMs: durationMs(timeouts.idle),
    },
    { ...builtinOf(project), ...(!setsTurns && { maxTurns: DEFAULT_REQUEST_TURNS }) },
    root,
  );
  const system = specFile(home.path(session.folder)).read()?.system ?? spec.system;
  return {
    session,
    spec: { ...spec, system },
    resumed: !!earlier,
    notices,
    confinement,
    unusedSettings: ignoredSettings(home, dir),
  };
}
