import { join } from 'node:path';
import * as z from 'zod';
import { type OpenMerge, openMergeSchema, type Repair } from '../../domain/pipeline/repair.ts';
import {
  mergeTaskId,
  REPAIR_OBJECTIVE,
  type RepairTask,
  tasksOfRepair,
} from '../../domain/pipeline/repair-tasks.ts';
import { buildGraph } from '../../domain/plan/graph.ts';
import type { RunSpec } from '../../domain/run/spec.ts';
import { JsonFile } from '../files.ts';
import { type LandedCommit, listLandings } from '../git/commits/landings.ts';
import type { Git } from '../git/git.ts';
import type { Checkout } from '../store/checkout.ts';
import { RunFiles } from '../store/run-files/layout.ts';
import type { FileChanges } from './files/folder.ts';
import { PlanStore } from './files/store.ts';
import type { Documents } from './format.ts';
import type { Plan } from './read.ts';

const mergesSchema = z.object({ version: z.literal(1), merges: z.array(openMergeSchema) });

/**
 * The plan of a round of work on a pull request. It is in no file, so that the round's commits can be pushed as
 * they are. Its tasks come from the run's spec, and a task is done once a commit of the round names it in a trailer.
 */
export class RepairPlan extends PlanStore {
  private mergesFile: JsonFile<z.infer<typeof mergesSchema>> | undefined;

  constructor(
    checkout: Checkout,
    git: Git,
    private readonly spec: RunSpec,
    readonly round: Repair,
  ) {
    super(checkout, git, spec);
  }

  /** It is in the pipeline's folder, which outlasts a resume and which a team's hosts share. */
  private get file(): JsonFile<z.infer<typeof mergesSchema>> {
    const { checkout, spec } = this;
    const folder = (): string => checkout.snapshot.read()?.state.pipeline?.id ?? spec.runId;
    this.mergesFile ??= new JsonFile(
      join(new RunFiles(checkout, spec).pipelines, folder(), 'merges.json'),
      mergesSchema,
    );
    return this.mergesFile;
  }

  get merges(): OpenMerge[] {
    return this.file.read()?.merges ?? [];
  }

  addMerge(merge: OpenMerge): void {
    this.file.write({ version: 1, merges: [...this.merges, merge] });
  }

  mergeOf(taskId: string): OpenMerge | undefined {
    return this.merges.find((merge) => mergeTaskId(merge) === taskId);
  }

  get tasks(): RepairTask[] {
    return tasksOfRepair(this.round, this.merges);
  }

  task(taskId: string): RepairTask | undefined {
    return this.tasks.find(({ id }) => id === taskId);
  }

  isCiTask(taskId: string): boolean {
    return this.task(taskId)?.kind === 'ci';
  }

  /** The round's own task commits. Those of earlier rounds and of merged branches may have the same ids. */
  landings(head: string): Promise<LandedCommit[]> {
    return listLandings(this.git, ['--first-parent', head, `^${this.round.head.commit}`]);
  }

  /** The document has only ids and statuses, so that no parser takes a check or a setting from a comment. */
  override async at(commit: string | null): Promise<Documents | null> {
    if (!commit || this.tasks.length === 0) return null;
    const done = (await this.landings(commit)).flatMap(({ taskIds }) => taskIds);
    const tasks = this.tasks.map(({ id }) => ({
      id,
      title: `Task ${id}`,
      status: done.includes(id) ? 'done' : 'todo',
    }));
    return {
      plan: JSON.stringify({ version: 2, tasks }, null, 2),
      progress: null,
      objective: REPAIR_OBJECTIVE,
    };
  }

  override async parse(documents: Documents): Promise<Plan> {
    const plan = await super.parse(documents);
    const known = this.tasks;
    const tasks = plan.tasks.map((task) => {
      const { title, description, acceptance } = known.find(({ id }) => id === task.id) ?? task;
      return { ...task, title, shortTitle: undefined, description, acceptance };
    });
    return { ...plan, tasks, graph: buildGraph(tasks) };
  }

  override inCheckout(): null {
    return null;
  }

  override texts(): FileChanges {
    return new Map();
  }

  override saveUntracked(): void {}
}

/** The store of a run's plan. */
export function openPlanStore(checkout: Checkout, git: Git, spec: RunSpec): PlanStore {
  const round = spec.options.job?.repair;
  return round ? new RepairPlan(checkout, git, spec, round) : new PlanStore(checkout, git, spec);
}
