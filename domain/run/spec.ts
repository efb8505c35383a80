import * as z from 'zod';
import { PROVIDER_NAMES, TEMPLATES, type Template } from '../agent/provider.ts';
import { STRATEGIES } from '../attempt/memory.ts';
import { JOBS } from '../pipeline/pipeline.ts';
import { repairSchema } from '../pipeline/repair.ts';
import { candidatesSettingSchema, limitsSchema } from './schema.ts';
import { migrateSpec } from './upgrade/migrations.ts';

const text = z.string();

/** A file that belongs to the plan. */
const planFile = z.object({
  /** Relative to the root of the checkout. */
  path: text,
  /** False when git ignores the file or it lies outside the checkout: it is then updated in place. */
  tracked: z.boolean(),
  /** The path is a folder with one file for each task. */
  folder: z.literal(true).optional(),
});

/** The settings of the tool that owns a plan, as they were when the run started. */
const planToolSettings = z.object({
  /** Task Master's current tag. */
  tag: text.optional(),
  backlog: z
    .object({
      statuses: z.array(text),
      defaultStatus: text.optional(),
      prefix: text.optional(),
      /** The highest number of a completed or archived task, which a new task must not reuse. */
      highestRetired: z.number(),
    })
    .optional(),
});

/** The options of a pipeline, or of a side job such as `ralph review`. */
const jobSchema = z.object({
  kind: z.enum(JOBS),
  title: text,
  /** What to write a plan for. Empty if a plan was given. */
  objective: text,
  /** The objective is a PRD, which is kept as its author wrote it. */
  isPrd: z.boolean().optional(),
  issue: z.number().optional(),
  /** The branch to review or publish, and the branch to merge it into. They default to the run's branch and its start branch. */
  head: text.optional(),
  base: text.optional(),
  /** Which tasks of the existing plan the draft builds on. */
  extends: z.enum(['all', 'finished']).optional(),
  skipResearch: z.boolean().optional(),
  skipAnalyze: z.boolean().optional(),
  force: z.boolean().optional(),
  /** Set for a scheduled pipeline, which nobody is present to approve. */
  planApproved: z.boolean().optional(),
  approvePush: z.boolean().optional(),
  prPerParent: z.boolean().optional(),
  /** The objective is small, so the planner is called only for the draft. */
  small: z.boolean().optional(),
  /** Follow the pull request once it is ready, and with `merge`, merge it. */
  follow: z.boolean().optional(),
  merge: z.boolean().optional(),
  repair: repairSchema.optional(),
});
export type PipelineJob = z.infer<typeof jobSchema>;

/** The command line's options. They are stored so that a later command can resume the run. */
export const runOptionsSchema = z.object({
  /** The folder that the command was given in. */
  cwd: text,
  plan: text.optional(),
  /** Null for the whole plan. */
  iterations: z.number().nullable().optional(),
  verify: text.optional(),
  maxAttempts: z.union([z.number(), text]).optional(),
  parallel: z.number().optional(),
  sandbox: text.optional(),
  provider: text.optional(),
  model: text.optional(),
  agentCommand: text.optional(),
  branch: text.optional(),
  /** The name of a run that runs alongside the checkout's main run, such as `issue-7`. */
  name: text.optional(),
  bypassPermissions: z.boolean().optional(),
  /** `--budget`, which is the batch size in points and not a limit on spending. */
  budget: z.number().optional(),
  greedy: z.boolean().optional(),
  prompt: text.optional(),
  promptFile: text.optional(),
  fallback: z.array(text).optional(),
  autonomous: z.boolean().optional(),
  reviewEach: z.boolean().optional(),
  noReview: z.boolean().optional(),
  planFirst: z.boolean().optional(),
  candidates: z.number().optional(),
  job: jobSchema.optional(),
  maxTurns: z.number().optional(),
  maxCost: z.number().optional(),
  maxTokens: z.number().optional(),
  maxTime: text.optional(),
});

export type RunOptions = z.infer<typeof runOptionsSchema>;

export const providerSchema = z.object({
  name: z.enum(PROVIDER_NAMES),
  command: text,
  model: text.nullable(),
  effort: text.nullable(),
  maxTurns: z.number().nullable(),
  baseUrl: text.nullable(),
  mode: text.nullable(),
  apiVersion: text.nullable(),
  /** A reference to the key, never the key. */
  apiKey: text.nullable(),
  passEnv: z.array(text),
  bypassPermissions: z.boolean(),
  contextTokens: z.number().nullable(),
  reasoningModel: text.nullable(),
  /** In dollars for a million tokens. */
  price: z.object({ input: z.number(), output: z.number(), cached: z.number().optional() }).nullable(),
});

/** The settings of the built-in agent. */
export const builtinSchema = z.object({
  maxTurns: z.number(),
  compaction: z.object({
    enabled: z.boolean(),
    percent: z.number(),
    atTokens: z.number().nullable(),
    keep: z.number(),
  }),
  /** The build command. Null to detect it. */
  build: text.nullable(),
  blocked: z.array(text),
  /** `braveKey` and `serpKey` are the names of environment variables, not the keys themselves. */
  search: z.object({ braveKey: text, braveUrl: text, serpKey: text, serpUrl: text }),
  templates: z.object({ agent: text, compact: text }),
});
export type BuiltinSettings = z.infer<typeof builtinSchema>;

const currentSpecSchema = z.object({
  version: z.literal(2),
  runId: text,
  workflowId: text,
  /** Absent if release 0.1, which asked for no consent to the repository's settings, started the run. */
  consentChecked: z.boolean().optional(),
  options: runOptionsSchema,
  /** The run only verifies submitted work, for `ralph task done`. It ignores the agent and the limits in `options`. */
  verifyOnly: z.boolean(),
  /** The project's folder from the root of the checkout: empty, or a package of a monorepo. */
  project: text,
  files: z.object({
    plan: planFile,
    progress: planFile,
    objective: planFile.nullable(),
    /** Whether the progress file is the plan's own, and holds its statuses. */
    ownLog: z.boolean(),
    tool: planToolSettings.optional(),
  }),
  branch: text,
  /** The branch that was checked out at the start; null on a detached HEAD. */
  startBranch: text.nullable(),
  /** Where the run's branch starts, if that is not the checkout's HEAD. */
  startCommit: text.optional(),
  /** Whether landed work is brought to the start branch. */
  deliver: z.boolean(),
  /** In order of preference. */
  providers: z.tuple([providerSchema], providerSchema),
  /** Null if the provider that builds also reviews. */
  reviewer: providerSchema.nullable(),
  reviewEach: z.boolean(),
  /** False if the user has turned the reviewer off. */
  reviewEnabled: z.boolean(),
  builtin: builtinSchema,
  /** Variables that hold keys, in addition to each provider's usual ones. */
  keyVariables: z.array(text),
  /** `tool` is the full path of the sandbox program, or null for no sandbox. */
  sandbox: z.object({
    tool: text.nullable(),
    readable: z.array(text).default([]),
    writable: z.array(text),
    passEnv: z.array(text),
  }),
  /** The configured check, or else the detected command that runs the tests. */
  projectCheck: text.nullable(),
  /**
   * No check is configured. So the format, lint, typecheck and build checks are detected in each tree, and if
   * a task adds the project's first tests, the run adopts their command.
   */
  detectsChecks: z.boolean(),
  gates: z.object({
    tests: z.boolean(),
    /** Patterns, from the project's folder. */
    protected: z.array(text),
    fixtures: z.array(text),
    maxFileBytes: z.number(),
    coverage: z.object({ least: z.number(), report: text.nullable() }).nullable(),
  }),
  /** Null to detect it from the lockfile. */
  setup: text.nullable(),
  commitTemplate: text.nullable().default(null),
  /** The total size of the tasks that one attempt may take (`--budget`), or 0 for one task at a time. */
  batchPoints: z.number(),
  instructions: text,
  /** A run that an earlier release started has none of the templates that were added since. */
  templates: z.partialRecord(z.enum(Object.keys(TEMPLATES) as Template[]), text),
  limits: limitsSchema,
  autonomous: z.boolean(),
  diagnoses: z.boolean(),
  /** Commands, by the name of their hook. */
  hooks: z.record(text, text),
  /** `desktop` is the full path of the program that shows a notice. */
  notify: z.object({ desktop: text.nullable(), webhook: text.nullable() }),
  keepRuns: z.number(),
  /** How many checks may run at once; null for any number. */
  maxChecks: z.number().nullable(),
  planFirst: z.boolean(),
  candidates: candidatesSettingSchema.optional(),
  /** Keyed by crew name. A null provider means the run's provider. */
  crews: z.record(text, z.object({ provider: providerSchema.nullable(), instructions: text })),
  tiers: z.record(text, z.object({ model: text.optional(), effort: text.optional() }).optional()),
  memory: z.object({
    strategy: z.enum(STRATEGIES),
    window: z.number(),
    promptCharacters: z.number(),
    learnings: z.boolean(),
  }),
  pipeline: z.object({
    fixRounds: z.number(),
    refills: z.number(),
    approvePush: z.boolean(),
    remote: text.nullable(),
  }),
  github: z.object({
    apiUrl: text.nullable(),
    repository: text.nullable(),
    pollMs: z.number().default(30_000),
    bots: z.array(text).default([]),
    ciRounds: z.number().default(3),
    reviewRounds: z.number().default(3),
  }),
  timeoutsMs: z.object({
    agent: z.number(),
    idle: z.number(),
    afterResult: z.number(),
    check: z.number(),
    setup: z.number(),
    hook: z.number(),
  }),
});

/**
 * Everything that a run may execute, fixed before it starts. It is kept in an owner-only file and never
 * sent to the server, so access to the server is not enough to read or choose a command.
 */
export const runSpecSchema = z.preprocess(migrateSpec, currentSpecSchema);
/** The sandbox settings, which a conversation of the built-in agent stores too. */
export const sandboxSettingsSchema = currentSpecSchema.pick({ sandbox: true, keyVariables: true });

export type RunSpec = z.infer<typeof runSpecSchema>;
export type PlanFiles = RunSpec['files'];
export type PlanFile = z.infer<typeof planFile>;
export type PlanToolSettings = z.infer<typeof planToolSettings>;
export type ProviderSpec = z.infer<typeof providerSchema>;

export function crewOf(
  { crews }: Pick<RunSpec, 'crews'>,
  { crew }: { crew: string | null },
): RunSpec['crews'][string] | undefined {
  return Object.entries(crews).find(([name]) => name.toLowerCase() === crew?.toLowerCase())?.[1];
}

/** Every provider that the run may start. */
export function providersOf({
  providers,
  reviewer,
  crews,
}: Pick<RunSpec, 'providers' | 'reviewer' | 'crews'>): ProviderSpec[] {
  return [...providers, reviewer, ...Object.values(crews).map(({ provider }) => provider)].filter(
    (one) => one !== null,
  );
}
