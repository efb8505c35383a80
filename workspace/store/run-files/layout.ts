import { join } from 'node:path';
import {
  type AttemptKey,
  attemptName,
  diagnosisName,
  regressionReviewName,
} from '../../../domain/attempt/attempt.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import { readText } from '../../files.ts';
import type { Checkout } from '../checkout.ts';

/** The paths of a run's files in the project's `.ralph/`. */
export class RunFiles {
  constructor(
    readonly checkout: Checkout,
    private readonly spec: Pick<RunSpec, 'project' | 'runId'>,
    private readonly dir = join(checkout.root, spec.project, '.ralph'),
  ) {}

  /** The views in `.ralph/` are the main run's, so a named run keeps its own with its private files. */
  private get views(): string {
    return this.checkout.name ? this.checkout.privatePath('views') : this.dir;
  }

  get status(): string {
    return join(this.views, 'run.json');
  }

  get summary(): string {
    return join(this.views, 'latest-summary.md');
  }

  /** The usual path and a fallback. The fallback is used when Ralphdex's own file occupies the first path. */
  get deadLetters(): [string, string] {
    return [join(this.views, 'dead-letter.json'), join(this.views, 'dead-letter.ralph.json')];
  }

  get pipelines(): string {
    return join(this.dir, 'pipelines');
  }

  pipelineView(id: string): string {
    return join(this.pipelines, id, 'pipeline.json');
  }

  get history(): string {
    return join(this.dir, 'history');
  }

  get run(): string {
    return join(this.history, this.spec.runId);
  }

  /** The run's status, written when it starts and again when it ends. */
  get lastStatus(): string {
    return join(this.run, 'status.json');
  }

  /** Holds the name of the named run that a run's folder belongs to. Other runs have no such file. */
  nameFile(runId = this.spec.runId): string {
    return join(this.history, runId, 'name');
  }

  nameOf(runId: string): string | null {
    return readText(this.nameFile(runId));
  }

  get journal(): string {
    return join(this.run, 'events.jsonl');
  }

  /** The records of the run's agent calls and attempts, from which the snapshot's ledger is made. */
  get ledger(): string {
    return join(this.run, 'ledger');
  }

  /** In a team's run, each host writes its own log. */
  hooksLog(host?: string): string {
    return join(this.run, host ? `hooks-${host}.log` : 'hooks.log');
  }

  attempt(key: AttemptKey): string {
    return join(this.history, key.runId, attemptName(key));
  }

  diagnosis(key: AttemptKey): string {
    return join(this.history, key.runId, diagnosisName(key));
  }

  regressionReview(key: AttemptKey): string {
    return join(this.history, key.runId, regressionReviewName(key));
  }

  projectCheck(commit: string, runId = this.spec.runId): string {
    return join(this.history, runId, `check-${commit.slice(0, 10)}`);
  }
}
