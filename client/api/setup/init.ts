import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { stringify } from 'smol-toml';
import { settingsSchema } from '../../../domain/config/settings.ts';
import type { SensitiveSetting } from '../../../domain/config/trust.ts';
import { UserError } from '../../../domain/errors.ts';
import { writesCoverageReport } from '../../../workspace/config/checks/coverage-report.ts';
import { type InheritedSettings, inheritSettings } from '../../../workspace/config/other-tools.ts';
import { merge } from '../../../workspace/config/settings.ts';
import { formatJson, type JsonLayout } from '../../../workspace/formatters/json.ts';
import { planLayoutFor } from '../../../workspace/formatters/style.ts';
import { Git } from '../../../workspace/git/git.ts';
import { filesIn } from '../../../workspace/git/project-files.ts';
import { namesIn } from '../../../workspace/paths.ts';
import { DEFAULT_PLAN, plansIn } from '../../../workspace/plan/files/locate.ts';
import { STARTER_PLAN } from '../../../workspace/plan/starter.ts';
import { repositoryRoot, SETTINGS_FILE } from '../../../workspace/store/checkout.ts';
import { addRunFileGitRules } from '../../../workspace/store/run-files/git-rules.ts';
import { detectCheck } from '../../../workspace/toolchains/detect.ts';
import { openSettings } from '../plan/project.ts';
import { type ChosenChecks, checksInCheckout } from '../preflight/checks.ts';

const starterPlan = (layout: JsonLayout): Record<string, string> => ({
  [DEFAULT_PLAN]: formatJson(JSON.stringify(STARTER_PLAN, null, 2), layout),
  '.ralph/prd.md':
    '# Objective\n\n<!-- What the plan as a whole is for. Every prompt includes this file. -->\n',
  '.ralph/progress.md': '# Progress\n',
});
const EXAMPLE_SETTINGS = '[defaults]\n# provider = "claude"\n# max_attempts = 3';

export interface InitResult extends Pick<InheritedSettings, 'carried' | 'dropped'> {
  repositoryCreated: boolean;
  created: string[];
  kept: string[];
  /** The plans that the project already had. */
  plans: string[];
  /** Null if the settings cannot be read. */
  checks: ChosenChecks | null;
  /** The settings that still need consent. Imported settings come from the repository, so they do too. */
  untrusted: SensitiveSetting[];
}

/** Imports other tools' settings, except for those that would do harm in this project. */
async function importSettings(dir: string): Promise<InheritedSettings> {
  const { defaults, gates } = settingsSchema.parse(inheritSettings(dir).settings);
  const root = repositoryRoot(dir) ?? dir;
  const detected = await detectCheck(filesIn(root), relative(root, dir));
  const unwanted: Record<string, string> = {};
  // A `verify` setting that only repeats the detected test command would switch off the other detected checks.
  if (defaults.verify?.trim().replace(/^(npm|pnpm|yarn) run test$/, '$1 test') === detected)
    unwanted['defaults.verify'] = 'ralph finds this command by itself, and the other checks too';
  if (gates.coverage && !writesCoverageReport(dir, defaults.verify ?? detected ?? ''))
    unwanted['gates.coverage'] =
      `no check writes a coverage report, so no task could land; once a check does, set \`coverage = ${gates.coverage}\` under [gates]`;
  return inheritSettings(dir, unwanted);
}

async function readBack(dir: string): Promise<Pick<InitResult, 'checks' | 'untrusted'>> {
  try {
    const project = openSettings({ cwd: dir });
    return { checks: await checksInCheckout(project), untrusted: project.untrusted };
  } catch (error) {
    if (error instanceof UserError) return { checks: null, untrusted: [] };
    throw error;
  }
}

/**
 * Creates the settings file, a starter plan and a git repository if they are missing. Never changes an
 * existing file.
 */
export async function initProject(dir: string): Promise<InitResult> {
  const { settings, carried, dropped } = await importSettings(dir);
  const { plan, prompt_file: prompt } = settingsSchema.parse(settings).defaults;
  const plans = plan ? [plan] : (await plansIn(dir)).map((file) => relative(dir, file));
  // The Antigravity loop keeps its prompt instructions in a prompt.md next to its PRD.
  const beside =
    plans.length === 1 && /prd\.md$/i.test(plans[0] ?? '')
      ? join(dirname(plans[0] ?? ''), 'prompt.md')
      : undefined;
  const adopted = !prompt && beside && namesIn(join(dir, dirname(beside))).includes('prompt.md');
  const table = adopted ? merge(settings, { defaults: { prompt_file: beside } }) : settings;
  if (adopted) carried.push(`${beside} → defaults.prompt_file`);

  const git = new Git(dir);
  const repositoryCreated = repositoryRoot(dir) === undefined;
  if (repositoryCreated) await git.run(['init', '--quiet']);
  await addRunFileGitRules(git);

  const root = repositoryRoot(dir) ?? dir;
  const layout = await planLayoutFor(filesIn(root), relative(root, dir));
  const starters = Object.entries({
    ...(plans.length === 0 && starterPlan(layout)),
    [SETTINGS_FILE]: `# \`ralph help settings\` lists every setting.\n${carried.length > 0 ? stringify(table).trim() : EXAMPLE_SETTINGS}\n`,
  });
  const kept = starters.map(([path]) => path).filter((path) => existsSync(join(dir, path)));
  const missing = starters.filter(([path]) => !kept.includes(path));
  for (const [path, text] of missing) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text, { flag: 'wx' });
  }
  const settled = kept.includes(SETTINGS_FILE)
    ? {
        carried: [],
        dropped: [...carried.map((line) => `${line} (${SETTINGS_FILE} is kept as it is)`), ...dropped],
      }
    : { carried, dropped };
  return {
    repositoryCreated,
    created: missing.map(([path]) => path),
    kept,
    plans,
    ...(await readBack(dir)),
    ...settled,
  };
}
