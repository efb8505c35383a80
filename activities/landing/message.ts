import { type CommitConvention, learnFromRefusal } from '../../domain/commit/convention.ts';
import { type CommitTopic, subjectOf, topicOfTasks } from '../../domain/commit/subject.ts';
import type { Task } from '../../domain/plan/task.ts';
import { EVIDENCE_TRAILER, PROOF_TRAILER, TASK_TRAILER } from '../../domain/verification/evidence.ts';
import { PROOFS, type Proof } from '../../domain/verification/proof.ts';
import { readConvention, signOffOf } from '../../workspace/git/commit-convention.ts';
import { hasTitleId } from '../../workspace/plan/identity.ts';
import { mask } from '../../workspace/secrets/mask.ts';
import type { RunContext } from '../context.ts';

/** Each run's convention, with what its `commit-msg` hook has said since. */
const conventions = new WeakMap<RunContext, CommitConvention>();

/** An id that ralph derived from the title is left out of a plain subject, since it would only repeat the title. */
function labelOf({ id, title }: Task): string {
  return hasTitleId({ id, title }) ? '' : `${/^\d/.test(id) ? 'Task ' : ''}${id}: `;
}

/** `attempt` names the attempt, and `evidence` is the hash of its manifest. */
export function trailersOf(
  taskIds: readonly string[],
  proof: Proof,
  attempt: string,
  evidence: string,
): string[] {
  return [
    ...taskIds.map((id) => `${TASK_TRAILER}: ${id}`),
    ...(proof === 'tested' ? [] : [`${PROOF_TRAILER}: ${PROOFS[proof]}`]),
    // Git joins an indented line to the trailer above it. On one line, this trailer is too long for commitlint.
    `${EVIDENCE_TRAILER}: ${attempt}\n sha256:${evidence}`,
  ];
}

/** The message of a task's commit. It is reworded, without an agent, when a hook refuses it. */
export class CommitMessage {
  private readonly refused = new Set<string>();

  private constructor(
    private readonly run: RunContext,
    private readonly topic: CommitTopic,
    private readonly trailers: readonly string[],
    private convention: CommitConvention,
    private suggested: string | undefined,
  ) {}

  static async of(
    run: RunContext,
    tasks: readonly Task[],
    suggested: string | undefined,
    trailers: readonly string[],
  ): Promise<CommitMessage> {
    const convention = conventions.get(run) ?? (await readConvention(run.git));
    conventions.set(run, convention);
    const all = [...trailers, ...(await signOffOf(run.git, convention))];
    const masked = tasks.map(({ id, title }) => ({ id, title: mask(title) }));
    return new CommitMessage(run, topicOfTasks(masked, tasks.map(labelOf)), all, convention, suggested);
  }

  get subject(): string {
    const { convention, suggested } = this;
    return subjectOf(this.topic, { convention, suggested, template: this.run.spec.commitTemplate });
  }

  get text(): string {
    return this.withSubject(this.subject);
  }

  withSubject(subject: string): string {
    return `${subject}\n\n${this.trailers.join('\n')}\n`;
  }

  /** Chooses another subject, given what the hook printed. Returns false if none is left to try. */
  reword(output: string): boolean {
    this.refused.add(this.subject);
    this.convention = learnFromRefusal(this.convention, output);
    if (this.refused.has(this.subject)) this.suggested = undefined;
    return !this.refused.has(this.subject);
  }

  /** Makes the run's later commits start from the wording that the hook has accepted. */
  remember(): void {
    conventions.set(this.run, this.convention);
  }
}
