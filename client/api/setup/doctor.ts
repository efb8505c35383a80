import { execa } from 'execa';
import { billingOf } from '../../../activities/agents/credentials.ts';
import { PROVIDERS } from '../../../activities/agents/providers/index.ts';
import { PROVIDER_NAMES, type ProviderName } from '../../../domain/agent/provider.ts';
import { UntrustedSettingsError } from '../../../domain/config/consent.ts';
import { UserError } from '../../../domain/errors.ts';
import { oneLine, plural } from '../../../domain/text.ts';
import { findTemporal } from '../../../worker/engine/binary.ts';
import { externalTarget } from '../../../worker/engine/target.ts';
import { loadSettings } from '../../../workspace/config/settings.ts';
import { Git } from '../../../workspace/git/git.ts';
import { findProgram } from '../../../workspace/process/programs.ts';
import { Home } from '../../../workspace/store/home.ts';
import { engineStatus } from '../maintenance/engine.ts';
import { openProject, openSettings } from '../plan/project.ts';
import { endpointsOf } from '../preflight/agents/endpoints.ts';
import { firstApi, locateProvider, providerSpec } from '../preflight/agents/provider.ts';
import { checksInCheckout, describeChecks, describeUncovered, NO_CHECK_FOUND } from '../preflight/checks.ts';
import { preflight } from '../preflight/index.ts';
import { requireGit, requireIdentity } from '../preflight/repository.ts';
import { chooseSandbox } from '../preflight/sandbox.ts';
import { withClient } from '../run/runtime.ts';
import { requireTrust } from '../trust/require.ts';
import { type TrialObserver, tryProjectNow } from './doctor-trial.ts';
import { type DoctorCheck, type DoctorResult, findingOf } from './finding.ts';

const OLDEST_GIT = [2, 31] as const;

async function versionOf(program: string): Promise<string> {
  const { failed, stdout } = await execa(program, ['--version'], {
    reject: false,
    timeout: 20_000,
    stdin: 'ignore',
  });
  if (failed) throw new UserError(`\`${program} --version\` fails.`, 'Install it again.');
  return oneLine(stdout, 80);
}

/** Checks and tries everything that a run needs. Changes nothing in the repository. */
export async function runDoctor(cwd: string, observer: TrialObserver = {}): Promise<DoctorResult[]> {
  const home = new Home();
  const providers = PROVIDER_NAMES.filter((name) => PROVIDERS[name].program).map(
    (name): [string, DoctorCheck] => [name, () => examineProvider(home, cwd, name)],
  );
  const probes: [string, DoctorCheck][] = [
    ['node', async () => process.version],
    ['git', () => examineGit(new Git(cwd))],
    ['temporal', () => examineTemporal(home)],
    ['sandbox', () => examineSandbox(home, cwd)],
    ...providers,
    ['built-in', () => examineBuiltin(home, cwd)],
    ['trust', () => examineTrust(cwd)],
    ['project', () => examineProject(cwd)],
    ['checks', () => examineChecks(cwd)],
  ];
  const findings = await Promise.all(probes.map(([subject, probe]) => findingOf(subject, probe)));
  for (const finding of findings) observer.found?.(finding);
  return [...findings, ...(await tryProjectNow(cwd, observer))];
}

async function examineProvider(home: Home, cwd: string, name: ProviderName): ReturnType<DoctorCheck> {
  const { settings } = loadSettings(home, cwd);
  const { program } = PROVIDERS[name];
  const { model = null, base_url: baseUrl = null, api_key: apiKey = null } = settings.providers[name] ?? {};
  const command = locateProvider({ dir: cwd, settings }, name);
  if (!command) return { note: `not installed (${program?.install})` };
  if (name === 'copilot-foundry' && !baseUrl) return { note: 'not set up' };
  const said = await versionOf(command);
  const version = /\d+\.\d+\.\d+/.exec(said)?.[0] ?? said;
  const spec = { name, command, model, baseUrl, apiKey };
  const billing = [billingOf(spec), ...endpointsOf(spec, cwd).map((endpoint) => `uses ${endpoint}`)].join(
    ', ',
  );
  return version === program?.tested
    ? `${version}, the tested version, ${billing}`
    : { note: `${version}, while the tested version is ${program?.tested}; ${billing}` };
}

async function examineBuiltin(home: Home, cwd: string): ReturnType<DoctorCheck> {
  const { settings } = loadSettings(home, cwd);
  const name = firstApi(settings);
  if (!name) return { note: 'no key is set (see `ralph help agent`)' };
  const spec = await providerSpec(settings, name, '');
  const endpoints = endpointsOf(spec, cwd).map((endpoint) => `uses ${endpoint}`);
  return [`on ${name}`, spec.model, billingOf(spec), ...endpoints].filter(Boolean).join(', ');
}

async function examineSandbox(home: Home, cwd: string): ReturnType<DoctorCheck> {
  const { sandbox, confinement } = await chooseSandbox(loadSettings(home, cwd).settings.sandbox);
  return sandbox.tool ? confinement : { note: confinement };
}

async function examineGit(git: Git): Promise<string> {
  const version = await requireGit(git, OLDEST_GIT);
  return `${version}, committing as ${await requireIdentity(git)}`;
}

async function examineTemporal(home: Home): ReturnType<DoctorCheck> {
  const external = externalTarget();
  if (external)
    return withClient(home, external, async () => `your own server at ${external.connection.address}`);
  const binary = await findTemporal();
  if (!binary)
    return {
      note: findProgram('temporal')
        ? 'the temporal on PATH is another version than ralph needs; the first run downloads the right one'
        : 'not installed yet; the first run downloads it',
    };
  return `${await versionOf(binary)}, ${(await engineStatus(home)).state}`;
}

async function examineTrust(cwd: string): Promise<string> {
  // Opening the plan finds its package's settings and its symlinks. The check of the project reports a missing plan.
  const project = await openProject({ cwd }).catch((error) => {
    if (error instanceof UntrustedSettingsError) throw error;
    return openSettings({ cwd });
  });
  await requireTrust(project);
  return "none of the repository's settings is waiting for your consent";
}

async function examineProject(cwd: string): ReturnType<DoctorCheck> {
  try {
    const { spec, plan } = await preflight({ cwd });
    return `${spec.files.plan.path}: ${plural(plan.tasks.length, 'task')} for ${spec.providers[0].name}`;
  } catch (error) {
    if (error instanceof UntrustedSettingsError) return { note: 'not checked until you trust the settings' };
    throw error;
  }
}

async function examineChecks(cwd: string): ReturnType<DoctorCheck> {
  const chosen = await checksInCheckout(openSettings({ cwd }));
  const uncovered = describeUncovered(chosen, Number.POSITIVE_INFINITY);
  const notes = [uncovered && `Only CI runs ${uncovered}`, chosen.warning].filter(Boolean);
  if (notes.length > 0) return { note: [describeChecks(chosen), ...notes].join('\n') };
  return chosen.checks.length > 0 ? describeChecks(chosen) : { note: NO_CHECK_FOUND };
}
