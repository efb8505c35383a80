import { join } from 'node:path';
import { type AttemptKey, attemptName, diagnosisName } from '../../../domain/attempt/attempt.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import type { Checkout } from '../checkout.ts';

/** Where a run shows itself in the project's `.ralph/`. */
export class RunFiles {
  private readonly dir: string;

  constructor(
    checkout: Checkout,
    private readonly spec: Pick<RunSpec, 'project' | 'runId'>,
  ) {
    this.dir = join(checkout.root, spec.project, '.ralph');
  }

  get status(): string {
    return join(this.dir, 'run.json');
  }

  get summary(): string {
    return join(this.dir, 'latest-summary.md');
  }

  /** Ralphdex has a file of the first name. Where that is in the way, the second is used. */
  get deadLetters(): [string, string] {
    return [join(this.dir, 'dead-letter.json'), join(this.dir, 'dead-letter.ralph.json')];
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

  /** How the run stood at its start, and then at its end. */
  get lastStatus(): string {
    return join(this.run, 'status.json');
  }

  get journal(): string {
    return join(this.run, 'events.jsonl');
  }

  /** Each of a team's hosts has its own. */
  hooksLog(host?: string): string {
    return join(this.run, host ? `hooks-${host}.log` : 'hooks.log');
  }

  attempt(key: AttemptKey): string {
    return join(this.history, key.runId, attemptName(key));
  }

  diagnosis(key: AttemptKey): string {
    return join(this.history, key.runId, diagnosisName(key));
  }

  projectCheck(commit: string): string {
    return join(this.run, `check-${commit.slice(0, 10)}`);
  }
}
